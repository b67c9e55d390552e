"""Releasing a version, and taking it back. Only `advancing` and `watching` read the log, or need NumPy."""
