"""Where a person will next meet."""
