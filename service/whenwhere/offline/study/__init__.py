"""How predictable a population is: the second paper's study."""
