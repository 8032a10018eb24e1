"""The places that conversations come from: one module for each."""
