"""The gate: which trial to run next, and what the finished ones prove. It does no I/O."""
