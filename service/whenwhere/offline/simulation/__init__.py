"""Simulated cities of people with routines and friends, for the demo, tests and benchmarks."""
