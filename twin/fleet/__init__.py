"""The `twin fleet` commands as functions."""
