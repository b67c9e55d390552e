"""The decisions of a release. Facts and the time are arguments."""
