"""Where an agent runs: a container, or a plain process on machines without Docker."""
