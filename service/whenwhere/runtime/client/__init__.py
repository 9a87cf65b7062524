"""What the commands do from outside the workers: publish, follow, erase, and ask how things stand."""
