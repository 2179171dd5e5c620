"""BLAS and LAPACK for routines, on one thread, since their last bits depend on the number."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable
from contextlib import ContextDecorator
from functools import cache
from typing import Any

import numpy as np
from numpy.linalg import _umath_linalg

# The functions that get and set the number of threads, in each build of OpenBLAS and in MKL.
_THREAD_CONTROLS = [
    *(
        (f"{prefix}openblas_get_num_threads{suffix}", f"{prefix}openblas_set_num_threads{suffix}")
        for prefix in ("scipy_", "")
        for suffix in ("64_", "")
    ),
    ("MKL_Get_Max_Threads", "MKL_Set_Num_Threads"),
]


class _OneThread(ContextDecorator):
    """Holds the libraries to one thread while any caller is inside, and then restores them."""

    def __init__(self) -> None:
        self._lock, self._inside = threading.Lock(), 0
        self._controls: list[tuple[Callable[[], int], Callable[[int], Any]]] = []
        self._lowered: list[tuple[Callable[[int], Any], int]] = []

    def include(self, extension: Any) -> None:
        """Control the library that this extension module is linked to, if it is a known one."""
        library = ctypes.CDLL(extension.__file__)
        with self._lock:
            for getter, setter in _THREAD_CONTROLS:
                if hasattr(library, getter):
                    self._controls.append((library[getter], library[setter]))
            if self._inside:
                self._lower()

    def _lower(self) -> None:
        for get, put in self._controls:
            if (threads := get()) > 1:
                self._lowered.append((put, threads))
                put(1)

    def __enter__(self) -> None:
        with self._lock:
            self._inside += 1
            if self._inside == 1:
                self._lower()

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            while self._lowered and not self._inside:
                put, threads = self._lowered.pop()
                put(threads)


one_thread = _OneThread()
one_thread.include(_umath_linalg)


def exported(capsule: Any) -> tuple[bytes, int]:
    """The signature and the address of a C function that a Cython module exports."""
    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    signature = name_of(("PyCapsule_GetName", ctypes.pythonapi))(capsule)
    return signature, pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, signature)


@cache
def _capsules() -> dict[str, Any]:
    from scipy.linalg import cython_blas, cython_lapack  # slow to import

    one_thread.include(cython_lapack)
    return {**cython_blas.__pyx_capi__, **cython_lapack.__pyx_capi__}


class Fortran:
    """A subroutine that a routine may call. Letters are given by their codes, as whole numbers.

    Every argument goes by address. The result is what the last one, a whole number, then holds.
    """

    def __init__(self, name: str) -> None:
        self.name = name

    @property
    def address(self) -> int:
        return exported(_capsules()[self.name])[1]

    def __call__(self, *args: Any) -> int:
        held = [np.asarray(arg) for arg in args]
        function = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(held))(self.address)
        with one_thread:
            function(*(array.ctypes.data for array in held))
        return int(held[-1])
