"""One attempt at a trial: sandbox, gateway, agent and checks."""
