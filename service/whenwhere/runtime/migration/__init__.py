"""Brings state that an earlier release stored to the present format."""
