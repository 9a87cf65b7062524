"""With whom a person will next meet."""
