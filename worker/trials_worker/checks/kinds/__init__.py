"""The built-in checks. Every `Check` that a module here defines is found by the registry."""
