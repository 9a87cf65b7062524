"""The whole service on one machine with nothing else installed."""
