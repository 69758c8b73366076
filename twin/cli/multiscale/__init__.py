"""Heat flow through materials with a fine, uncertain structure."""
