"""The pages of `serve`: the runs, their progress and their reports."""
