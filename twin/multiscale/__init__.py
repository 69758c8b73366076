"""The `twin multiscale` commands as functions."""
