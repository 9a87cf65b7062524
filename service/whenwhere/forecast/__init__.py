"""When, where and with whom a person will next meet."""
