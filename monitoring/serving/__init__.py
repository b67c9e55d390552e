"""The Router and its HTTP service."""
