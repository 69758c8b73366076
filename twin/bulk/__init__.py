"""Many recordings through the monitor: side by side, on several cores or machines."""
