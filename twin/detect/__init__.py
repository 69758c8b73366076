"""From predictions to evidence, and from evidence to a decision. Nothing here knows the kind of twin."""
