"""How predictable a person's movements are, and what accuracy to expect of that."""
