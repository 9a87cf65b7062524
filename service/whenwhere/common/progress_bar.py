"""A progress bar, which shows only on a terminal."""

from functools import partial
from threading import RLock

from tqdm import tqdm


class _Bar(tqdm):  # type: ignore[type-arg]
    # tqdm's own lock is for several processes, and making it starts a helper process that outlives the command.
    _lock = RLock()


progress_bar = partial(_Bar, disable=None)
