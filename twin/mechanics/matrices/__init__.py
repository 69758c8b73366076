"""The files that finite-element and modal-analysis programs write: matrices, meshes and mode shapes."""
