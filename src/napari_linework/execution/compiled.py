"""How kernels are compiled and cached."""

import logging
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numba import njit, types
from numba.core import event
from numba.extending import is_jitted
from numpy.typing import NDArray

from napari_linework.execution.inlined import InlinedCompiler

# In a kernel these only fix a number's width, so to a type checker they stay plain numbers.
F32: Any = np.float32
I32: Any = np.int32

_PACKAGE = "napari_linework"

Function = TypeVar("Function", bound=Callable[..., Any])

_FLAGS: dict[str, Any] = {
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    # NaN and infinity keep their meaning; sums may be reordered, which lets LLVM vectorise them.
    "fastmath": {"contract", "reassoc", "nsz", "arcp"},
    # A call would bind to whichever kernel's copy was loaded first, and the copies round
    # differently.
    "forceinline": True,
}


class _CompileNotice(event.Listener):
    """Says why a first run is slow."""

    active = 0
    """How many of our functions are being compiled now."""
    _said = False

    def on_start(self, happening: Any) -> None:
        if self._is_ours(happening):
            self.active += 1
            if not self._said:
                self._said = True
                logging.getLogger(_PACKAGE).warning(COMPILING)

    def on_end(self, happening: Any) -> None:
        self.active -= self._is_ours(happening)

    @staticmethod
    def _is_ours(happening: Any) -> bool:
        return str(happening.data["dispatcher"].py_func.__module__).startswith(f"{_PACKAGE}.")


COMPILING = "Linework is compiling for this computer. That happens once, and takes some seconds."
compile_notice = _CompileNotice()
event.register("numba:compile", compile_notice)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    _stamp(function)
    try:
        dispatcher = njit(function, nogil=True, cache=True, **_FLAGS)
    except RuntimeError:  # neither the package's folder nor the user's cache is writable
        dispatcher = njit(function, nogil=True, **_FLAGS)
    return _once_a_type(dispatcher)


def subkernel(function: Function) -> Function:
    """Compile a function that only kernels call, and so needs no Python wrapper."""
    return _internal(function)


def helper(function: Function) -> Function:
    """A `subkernel` that neither makes nor returns an array.

    It counts no references, which in a loop cost more than the work.
    """
    return _internal(function, _nrt=False)


def _internal(function: Function, **flags: Any) -> Function:
    _stamp(function)
    flags |= {"no_cpython_wrapper": True, "pipeline_class": InlinedCompiler, **_FLAGS}
    return _once_a_type(njit(function, **flags))


def _once_a_type(dispatcher: Any) -> Any:
    """Keep numba from compiling a copy for each constant that a caller passes."""
    if not hasattr(dispatcher, "get_call_template"):
        raise RuntimeError("Linework needs numba's compiler, which NUMBA_DISABLE_JIT switches off")
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: resolve(tuple(map(types.unliteral, args)), kws)
    return dispatcher


def _stamp(function: Any) -> None:
    """Name the function after its module's source and that of the compiled code it imports.

    numba's cache misses a change to a callee in another file, but is keyed by this name.
    """
    imported = {
        value.py_func.__qualname__.rpartition("_")[2]
        for value in function.__globals__.values()
        if is_jitted(value) and value.py_func.__module__ != function.__module__
    }
    digest = zlib.crc32("".join(sorted(imported)).encode(), _digest(function.__code__.co_filename))
    function.__qualname__ += f"_{digest:08x}"


@cache
def _digest(path: str) -> int:
    """Any kernel may use lanes, so their source counts for all."""
    lanes = sorted(Path(__file__).with_name("lanes").glob("*.py"))
    return zlib.crc32(b"".join(source.read_bytes() for source in (Path(path), *lanes)))


@helper
def columns(row: NDArray[Any]) -> range:
    """The indices of a row.

    LLVM knows that `index + 1` stays positive, and so loads whole vectors where it would gather one
    value at a time.
    """
    return range(len(row) & 0xFFFFFFF)
