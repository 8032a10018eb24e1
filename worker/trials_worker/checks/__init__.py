"""Checks: what a case asks of a trial. Each is a small class in `kinds`, or a user's own."""
