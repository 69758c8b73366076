"""Where results go: subscribers and databases, each behind a one-method sink."""
