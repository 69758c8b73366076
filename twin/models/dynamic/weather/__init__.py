"""The fit of how a healthy structure varies with its conditions."""
