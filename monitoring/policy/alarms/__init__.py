"""Alarms: from a window's readings, through learned baselines and CUSUMs, to ranked findings."""
