"""The addresses of the C functions that native code calls, in Python, numpy, scipy and libm."""

from __future__ import annotations

import ctypes
import re
import sys
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES
from types import ModuleType
from typing import Any

import numpy as np

from bugs_cli.errors import BugsError
from bugs_cli.jit.routines import STREAMS

_MOST_VARIANTS = 8  # of a function that scipy has for several types
_MOST_LIBRARIES = 4096
_OF_DOUBLES = re.compile(r"double \((double, )+int\b[^,]*\)")  # Cython adds a flag of its own
_in_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _address(library: ctypes.CDLL, name: str) -> int:
    return ctypes.cast(library[name], ctypes.c_void_p).value or 0


def _lacking(package: str, name: str) -> BugsError:
    return BugsError(
        f"{package} {import_module(package).__version__} does not offer {name} to native code in "
        "a way that this release of pybugs knows",
        hint=f"upgrade pybugs, or install an earlier {package}",
    )


def in_python(name: str) -> int:
    return _address(ctypes.pythonapi, name)


def in_libm(name: str) -> int:
    """A Windows process may hold several C libraries, and the oldest is the least accurate."""
    return _address(ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None), name)


def in_numpy_random(name: str) -> int:
    """As numpy's manual does it, under "Extending via CFFI"."""
    try:
        return _address(ctypes.CDLL(import_module("numpy.random._generator").__file__), name)
    except (ImportError, AttributeError):
        raise _lacking("numpy", name) from None


def point_to_streams(memory: np.ndarray, *streams: np.random.BitGenerator) -> None:
    """Make native code draw from these, or from one for all purposes. They must be kept alive."""
    memory.view(np.int64)[:STREAMS] = [_in_capsule(s.capsule, b"BitGenerator") for s in streams]


def _exported(module: ModuleType, name: str) -> tuple[str, int] | None:
    """The signature and the address of a function of a Cython module."""
    from scipy import LowLevelCallable

    try:
        found = LowLevelCallable.from_cython(module, name)
    except ValueError:
        return None
    return found.signature, _in_capsule(found.function, found.signature.encode())


def in_scipy_special(name: str) -> int:
    """Cython used to number the variants of a function, and now names them by their types."""
    from scipy.special import cython_special

    typed = (f"{name}[{','.join(['double'] * count)}]" for count in range(1, 5))
    for key in (name, *typed, *(f"__pyx_fuse_{n}{name}" for n in range(_MOST_VARIANTS))):
        if (found := _exported(cython_special, key)) and _OF_DOUBLES.fullmatch(found[0]):
            return found[1]
    raise _lacking("scipy", name)


def in_scipy_linalg(name: str) -> int:
    from scipy.linalg import cython_blas, cython_lapack  # slow to import

    if found := _exported(cython_blas, name) or _exported(cython_lapack, name):
        return found[1]
    raise _lacking("scipy", name)


def libraries_of(package: str) -> list[Any]:
    """Handles through which the libraries that an imported package is linked to can be reached."""
    if sys.platform == "win32":  # where a handle leads to no other library, so all are listed
        handles, size = (ctypes.c_void_p * _MOST_LIBRARIES)(), ctypes.c_ulong()
        this_process = ctypes.c_void_p(-1)
        ctypes.CDLL("psapi").EnumProcessModules(
            this_process, handles, ctypes.sizeof(handles), ctypes.byref(size)
        )
        return [ctypes.CDLL("", handle=handle) for handle in handles if handle]
    modules = [module for name, module in list(sys.modules.items()) if name.startswith(package)]
    files = (getattr(module, "__file__", None) or "" for module in modules)
    return [ctypes.CDLL(file) for file in files if file.endswith(tuple(EXTENSION_SUFFIXES))]
