"""Finds meetings of friends in a stream of check-ins."""
