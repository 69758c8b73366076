"""What a dynamic twin's residual says of the structure: its modes, and what has changed, where and when."""
