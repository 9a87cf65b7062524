"""Compiles the kernels that most tests need."""

from whenwhere.offline.warm_up import warm_up
from whenwhere.settings import EngineSettings

if __name__ == "__main__":
    warm_up(EngineSettings())
