"""A regression gate for Hermes Agent."""
