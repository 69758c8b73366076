"""What the monitor tells its subscribers."""
