"""From an asset's messages to its samples: each once, in order and with its time."""
