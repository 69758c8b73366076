"""The compiled step and its linearisation, for the processor and for a GPU."""
