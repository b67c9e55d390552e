"""What the person on call sees and does: status, incidents, verdicts and their messages."""
