"""The three APIs that models are called through, each read into one shape."""
