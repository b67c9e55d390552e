"""One module for each group of commands. Each imports its workflow on call, so that help stays quick."""
