"""The control loop, the gate, the store, the HTTP API and the reports."""
