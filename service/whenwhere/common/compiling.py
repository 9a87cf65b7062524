"""Compiling with numba, through a cache that follows the source."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from hashlib import blake2b
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.caching import CompileResultCacheImpl, FunctionCache, UserProvidedCacheLocator
from numba.extending import register_jitable

LEAN = {"error_model": "numpy", "forceinline": True, "_nrt": False}
"""For a helper that allocates nothing. Counting references to its arrays would cost more than its work."""

FAST = {"error_model": "numpy", "fastmath": {"arcp", "reassoc", "contract"}}
"""For arithmetic that may be reordered."""

INLINED = FAST | LEAN

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^(?:from|import) whenwhere((?:\.\w+)*)", re.MULTILINE)


def helper[F](function: F) -> F:
    """A `LEAN` part of a kernel, which keeps its types for mypy."""
    register_jitable(**LEAN)(function)
    return function


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """In place of `njit(cache=True)`, which hashes only the kernel's own file and so keeps helpers that have changed.

    With nowhere to keep a cache, each process compiles for itself.
    """
    if function is None:
        return partial(kernel, **options)
    compiled = njit(no_cfunc_wrapper=True, **options)(function)
    with suppress(RuntimeError):  # numba found no folder that it can write to
        compiled._cache = _Cache(function)
    return compiled


def is_compiled(function: Any) -> bool:
    """Whether a kernel is in the cache, or can be in none."""
    return not isinstance(cache := function._cache, _Cache) or Path(cache._cache_file._index_path).exists()


class _Filled(UserProvidedCacheLocator):
    """`NUMBA_CACHE_DIR` as an image brings it. numba would not read a folder that it cannot also write to."""

    def ensure_cache_path(self) -> None:
        if not Path(self.get_cache_path()).is_dir():
            super().ensure_cache_path()


class _Cache(FunctionCache):
    class _impl_class(CompileResultCacheImpl):
        _locator_classes = (_Filled, *CompileResultCacheImpl._locator_classes)

        def __init__(self, function: Callable[..., Any]) -> None:
            self._sources = _digest(Path(function.__code__.co_filename))
            super().__init__(function)

        def get_filename_base(self, fullname: str, abiflags: str) -> str:
            return f"{super().get_filename_base(fullname, abiflags)}-{self._sources}"

    def _guard_against_spurious_io_errors(self) -> suppress:
        """A full disk, or another user's files, only cost a compilation."""
        return suppress(OSError)


@cache
def _digest(module: Path) -> str:
    """Of a module and all that it imports from this package, however indirectly."""
    reached, unread = {module}, [module]
    while unread:
        imported = _imports(unread.pop())
        unread += imported - reached
        reached |= imported
    return blake2b(b"".join(path.read_bytes() for path in sorted(reached)), digest_size=8).hexdigest()


@cache
def _imports(module: Path) -> set[Path]:
    """An import from a folder stands for every module in it."""
    named = [_PACKAGE.joinpath(*name.decode().split(".")) for name in _IMPORT.findall(module.read_bytes())]
    return {file for path in named for file in (path.glob("*.py") if path.is_dir() else [path.with_suffix(".py")])}
