"""How kernels are compiled: serial, without the GIL, and cached on disk."""

import functools
import logging
import subprocess
import sys
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import numba
from llvmlite.binding import Linkage
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.runtime.nrt import rtsys
from numba.extending import intrinsic as _intrinsic
from numba.extending import register_jitable

from haarpoon.workers import worker_count

Function = TypeVar("Function", bound=Callable[..., Any])
# Callers leave out the first parameter, which Numba's own annotations do not know.
intrinsic: Callable[[Any], Callable[..., Any]] = _intrinsic
log = logging.getLogger("haarpoon")

# Sums may be reordered, which lets loops use vector instructions. Infinities keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


class _Aside(NamedTuple):
    trigger: str  # the module whose compilation starts it
    thread: threading.Thread


_ASIDE: dict[str, _Aside] = {}  # by the module whose kernels it compiles


class _Cache(FunctionCache):
    """Numba's cache, except that a hit does not load the compiler: a third of start-up time."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        if (aside := _ASIDE.get(self._py_func.__module__)) and aside.thread.is_alive():
            aside.thread.join()
        with suppress(OSError):
            return self._load_overload(signature, context)  # type: ignore[no-untyped-call]
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # A full disk costs only the next start.
            super().save_overload(signature, compiled)  # type: ignore[no-untyped-call]


class _Library(JITCodeLibrary):
    """Binds a kernel to its own copies of its subroutines.

    A process that has just compiled them would call other copies, whose sums round differently.
    """

    def _finalize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr and function.name.startswith(
                "_ZN8haarpoon"
            ):
                function.linkage = Linkage.internal
        super()._finalize_final_module()  # type: ignore[no-untyped-call]


class _Compiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        codegen, name = self.state.targetctx.codegen(), function.__qualname__
        self.state.library = _Library(codegen, name)  # type: ignore[no-untyped-call]
        self.state.library.enable_object_caching()
        return super().compile_extra(function)  # type: ignore[no-untyped-call]


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. Kernels check nothing: their callers do."""
    # Numba's cache watches only the kernel's own file, but it is filed under this name.
    function.__qualname__ += f"_{_source_stamp(function.__module__):08x}"
    dispatcher: Any = numba.njit(pipeline_class=_Compiler, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no cache folder is writable
        dispatcher._cache = _Cache(function)  # type: ignore[no-untyped-call]
    return cast(Function, dispatcher)


def subroutine(function: Function) -> Function:
    """Compile a function that kernels call, and that allocates no arrays.

    It gets no Python wrapper, no reference counting and no version for each constant argument,
    so it compiles and runs faster. Python still sees the plain function.
    """
    register_jitable(_nrt=False, **_OPTIONS)(function)
    return function


@functools.cache
def _source_stamp(name: str) -> int:
    """Checksum a module together with the modules of this package whose functions it imports."""
    module = sys.modules[name]
    used = {getattr(value, "__module__", None) or "" for value in vars(module).values()}
    stamp = zlib.crc32(Path(str(module.__file__)).read_bytes())
    for other in sorted(used - {name}):
        if other.startswith("haarpoon."):
            stamp = zlib.crc32(_source_stamp(other).to_bytes(4), stamp)
    return stamp


def compile_aside(later: Callable[..., Any], first: Callable[..., Any], script: str) -> None:
    """Numba compiles on one core. So when `first` must be compiled, have a process call `warm` in
    the module `script`, to fill the cache for `later`. If that fails, nothing is lost.
    """
    thread = threading.Thread(target=_run_aside, args=[script], daemon=True)
    _ASIDE[later.__module__] = _Aside(first.__module__, thread)


def _run_aside(module: str) -> None:
    script = f"import sys; sys.path[:] = sys.argv[1:]; import {module} as module; module.warm()"
    quiet: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with suppress(OSError, subprocess.SubprocessError):
        subprocess.run([sys.executable, "-c", script, *map(str, sys.path)], timeout=120, **quiet)


class _CompileNotice(event.Listener):
    """Says once why the first run is slow, and sets a second core to work."""

    said = False

    def on_start(self, started: Any) -> None:
        function = started.data["dispatcher"].py_func
        cached = isinstance(started.data["dispatcher"]._cache, _Cache)
        for trigger, thread in _ASIDE.values() if cached and worker_count() > 1 else ():
            if function.__module__ == trigger and not thread.ident:
                thread.start()
        if not self.said and function.__module__.startswith("haarpoon."):
            self.said = True
            log.info("Compiling the kernels for this processor; later runs skip this.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
