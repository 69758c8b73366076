"""What the monitor would have said of a history, and of synthetic changes added to it."""
