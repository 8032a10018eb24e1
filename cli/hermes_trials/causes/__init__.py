"""Finds what caused a regression, and what each part of an agent is worth, by ordinary runs."""
