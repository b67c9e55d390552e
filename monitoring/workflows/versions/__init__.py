"""A model's versions: training, registering and scoring them."""
