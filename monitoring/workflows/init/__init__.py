"""From a table or a file to a first monitor file."""
