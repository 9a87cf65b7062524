"""State in Redis: its keys, its format, and the one way it is written."""
