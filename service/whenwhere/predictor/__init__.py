"""The third stage: keeps histories, and predicts."""
