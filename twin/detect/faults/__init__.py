"""The marks that a faulty sensor leaves in its own samples and in a twin's errors."""
