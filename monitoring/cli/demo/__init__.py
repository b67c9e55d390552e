"""A simulated card-fraud service that lives through the whole pyramid."""
