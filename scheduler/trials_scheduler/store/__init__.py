"""The database, which is the only truth about runs and their attempts."""
