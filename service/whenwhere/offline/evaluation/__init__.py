"""Scores the models and some naive rules on a replay, and repeats the paper's experiments."""
