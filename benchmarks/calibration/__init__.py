"""What `python -m benchmarks.calibrate` measures, and what it measures against."""
