"""Turns a conversation from production into a case of a suite."""
