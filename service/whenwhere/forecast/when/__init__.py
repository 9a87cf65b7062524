"""When a person will next meet."""
