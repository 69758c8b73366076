"""Plain physics: structures, their modes and their sampled response."""
