"""What a running monitor answers to the dashboard and to Prometheus."""
