"""The protocol on Redis between the scheduler and its workers. Local runs never import it."""
