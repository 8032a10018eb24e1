"""`serve`: the HTTP API, and the thread that keeps the control loop turning."""
