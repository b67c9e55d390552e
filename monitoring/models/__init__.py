"""Training, and the files that hold a model."""
