"""Usage and health of airframes, from their flight logs alone."""
