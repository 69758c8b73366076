"""From any amount of healthy data to a model, and from that model to one with a further period."""
