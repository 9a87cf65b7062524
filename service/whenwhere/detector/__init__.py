"""The second stage: finds the meetings."""
