"""Single algorithms beside their peers, in one process."""
