"""Assets whose samples come as files in a folder."""
