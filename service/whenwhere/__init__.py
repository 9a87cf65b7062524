"""Detects when friends meet, and predicts when and where each person will next meet someone."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["Engine", "EngineSettings", "Evaluation", "Result", "UserError", "evaluate", "fit"]

if TYPE_CHECKING:
    from whenwhere.api import Engine, Evaluation, Result, evaluate, fit
    from whenwhere.errors import UserError
    from whenwhere.settings import EngineSettings
else:
    _MODULES = dict.fromkeys(__all__, "api") | {"EngineSettings": "settings", "UserError": "errors"}

    def __getattr__(name):
        # The engine takes about a second to load, which `whenwhere --help` should not pay.
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__():
        return [*globals(), *__all__]
