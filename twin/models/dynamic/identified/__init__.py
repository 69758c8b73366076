"""The fit from recordings alone."""
