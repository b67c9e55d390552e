"""The `spia` command, the local stack and the demo."""
