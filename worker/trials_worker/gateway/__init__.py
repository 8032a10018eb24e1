"""The agent's only way out of the sandbox: it holds the keys and records the wire."""
