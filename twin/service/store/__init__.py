"""What the monitor keeps of each asset, in the journal and beside it."""
