"""Which sensors a twin can trust, and how it goes on without the others."""
