"""The report on a candidate."""
