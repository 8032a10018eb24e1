"""The control loop and the decisions that it takes."""
