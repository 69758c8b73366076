"""The lifecycle of alarms, and the journal that keeps them."""
