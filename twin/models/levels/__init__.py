"""A twin of slow plant signals, such as temperatures, flows and rms trends."""
