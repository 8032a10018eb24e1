"""A run's trials in other tools' formats: one module for each."""
