"""Detects when friends meet, and predicts when and where each person will next meet someone."""
