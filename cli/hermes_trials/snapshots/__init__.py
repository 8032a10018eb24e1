"""Turns a Hermes home that is in use into a version that is safe to commit."""
