"""What one seat knows, as an observation vector."""
