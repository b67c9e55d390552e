"""The sections of a monitor file, one module each."""
