"""The fit from a structure's matrices."""
