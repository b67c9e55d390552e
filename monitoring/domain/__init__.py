"""Types and configuration that every layer shares."""
