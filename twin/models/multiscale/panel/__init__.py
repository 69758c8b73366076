"""The twin of a heated composite panel, whose fine structure is known only statistically."""
