"""What runs in the sandbox: Hermes, or any command."""
