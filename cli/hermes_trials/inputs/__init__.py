"""Reads suites and versions as people write them, and resolves them into the shared models."""
