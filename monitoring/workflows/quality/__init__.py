"""The service, the outputs and true quality, as labels arrive."""
