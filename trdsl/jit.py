"""Compiling kernels: once, on first use, cached on disk, and free of the GIL."""

import functools
import inspect
import threading
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

import numba
import numba.cpython.hashing  # Defines symbols that a cached kernel may link to.
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from trdsl.errors import notices

P = ParamSpec("P")
R = TypeVar("R")

_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}
_compiling = threading.Lock()


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that Python calls, for exactly the types in its annotations.

    Parameters are `int`, `float`, `bool`, or contiguous one-dimensional arrays from
    `trdsl.arrays`. The fixed signature keeps numba from compiling a second copy for read-only
    arrays. The cache notices changes to the kernel's own file only, so keep its helpers there.
    """
    compiled: Callable[P, R] | None = None

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        nonlocal compiled
        if compiled is None:
            with _compiling:
                compiled = compiled or _compile(function)
        return compiled(*args, **kwargs)

    return function if numba.config.DISABLE_JIT else call


def helper(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that only kernels of the same file call."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(Callable[P, R], numba.njit(error_model="numpy", **options)(function))


def _compile(function: Callable[P, R]) -> Callable[P, R]:
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    try:
        dispatcher._cache = _Cache(function)
    except RuntimeError:
        _say_once("no cache folder is writable, so every run compiles; set NUMBA_CACHE_DIR")
    parameters = inspect.signature(function, eval_str=True).parameters.values()
    with numba.core.event.install_listener("numba:compile", _Announcer()):
        dispatcher.compile(tuple(_numba_type(parameter.annotation) for parameter in parameters))
    dispatcher.disable_compile()
    return cast(Callable[P, R], dispatcher)


def _numba_type(annotation: Any) -> Any:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    element, *traits = annotation.__metadata__
    return numba.types.Array(getattr(numba, element), 1, "C", readonly="mutable" not in traits)


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's own first imports all that it can compile, scipy.linalg too, for a third of a run."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class _Announcer(numba.core.event.Listener):  # type: ignore[misc]
    def on_start(self, event: object) -> None:
        _say_once("compiling kernels for this machine; later runs reuse them")

    def on_end(self, event: object) -> None:
        pass


@functools.cache
def _say_once(message: str) -> None:
    notices.info(message)
