"""Getting started: record a baseline, write a configuration, and check it."""
