"""The stages over files, with no servers: `run`, `fit`, `evaluate` and `study`, and simulated cities."""
