"""Measures of a model's quality. All take weights, and give None for what is undefined."""
