"""The physical world that `twin` is tried against."""
