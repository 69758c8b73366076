"""A digital-twin streaming monitor."""
