"""What the gate says, in sentences that need no knowledge of statistics."""
