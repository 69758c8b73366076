"""Learned multiscale bases, and the panel twin."""
