"""Detects when friends meet, and predicts when and where each person will next meet someone."""

# The engine takes about a second to load, which `whenwhere --help` should not pay.
lazy from whenwhere.api import Engine, Evaluation, Result, evaluate, fit
lazy from whenwhere.errors import UserError
lazy from whenwhere.settings import EngineSettings

__all__ = ["Engine", "EngineSettings", "Evaluation", "Result", "UserError", "evaluate", "fit"]
