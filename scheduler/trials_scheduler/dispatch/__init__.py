"""How jobs reach workers and results come back."""
