"""Compiles and loads LLVM IR. All that calls LLVM or depends on the platform is here."""

from __future__ import annotations

import ctypes
import os
import re
import threading
from collections.abc import Callable, Iterable
from functools import cache as once
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numpy as np

from bugs_cli.jit.blas import Fortran, exported, one_thread
from bugs_cli.jit.codegen import cache
from bugs_cli.jit.codegen.prelude import GENERATOR_SYMBOLS, with_prelude
from bugs_cli.jit.routines import Routine

lock = threading.RLock()
addresses: dict[str, int] = {}  # of the functions that have been loaded, by name
_C_TYPES = {"int": ctypes.c_int64, "float": ctypes.c_double, "bool": ctypes.c_bool, "None": None}


@once
def _features() -> str:
    return str(llvm.get_host_cpu_features().flatten())


def widest_vector() -> int:
    return 8 if "+avx512f" in _features() else 4


def pause() -> str:
    return "call void @llvm.x86.sse2.pause()" if "+sse2" in _features() else ""


def python_address(name: str) -> int:
    """Of a function in Python's C interface."""
    return ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value or 0


def _machine() -> Any:
    target = llvm.Target.from_default_triple()
    return target.create_target_machine(llvm.get_host_cpu_name(), _features(), opt=2, jit=True)


@once
def _engine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    from numpy.random import _generator  # type: ignore[attr-defined,unused-ignore]

    library = ctypes.CDLL(_generator.__file__)
    for name in GENERATOR_SYMBOLS:
        llvm.add_symbol(name, ctypes.cast(getattr(library, name), ctypes.c_void_p).value)
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())


@once
def _bind_scipy(name: str) -> None:
    """Let native code call the C version of a function in scipy.special."""
    from scipy.special import cython_special

    for key, capsule in cython_special.__pyx_capi__.items():
        if re.fullmatch(rf"(__pyx_fuse_[\d_]+)?{name}", key):
            signature, address = exported(capsule)
            if re.fullmatch(rb"double \((double, )+int __pyx_skip_dispatch\)", signature):
                llvm.add_symbol(f"scipy.{name}", address)
                return
    raise LookupError(f"scipy.special has no {name} of doubles")


@once
def platform() -> str:
    """A digest of all, besides the source, that compiled code and its draws depend on."""
    return cache.digest(
        f"{llvmlite.__version__} {llvm.get_host_cpu_name()} {_features()} {np.__version__}"
    )


def stamp_of(paths: Iterable[str]) -> str:
    """Changes whenever one of the files does."""
    stats = [(path, os.stat(path)) for path in paths]
    return cache.digest(str(sorted((name, s.st_size, s.st_mtime_ns) for name, s in stats)))


@once
def source_stamp(package: Path = Path(__file__).parents[2]) -> str:
    """The stamp of the whole package, because a routine may call one in any of its folders."""
    paths = []
    for folder, inner, names in os.walk(package):  # several times as quick as pathlib
        inner[:] = [name for name in inner if name != "__pycache__"]
        paths += [f"{folder}/{name}" for name in names if name.endswith(".py")]
    return stamp_of(paths)


def _compile(text: str, optimise: bool) -> bytes:
    machine = _machine()
    module = llvm.parse_assembly(with_prelude(text))
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    if optimise:
        options = llvm.create_pipeline_tuning_options(speed_level=1)
        options.loop_vectorization = options.slp_vectorization = options.loop_unrolling = False
        builder = llvm.create_pass_builder(machine, options)
        builder.getModulePassManager().run(module, builder)
    return bytes(machine.emit_object(module))


def load(identity: str, text: Callable[[], str], names: list[str], optimise: bool) -> None:
    """Make the named functions known in `addresses`. `text` is called unless the code is cached."""
    engine, key = _engine(), cache.digest(f"{platform()} {source_stamp()} {identity}")
    code = cache.fetch(key)
    if code is None:
        code = _compile(text(), optimise)
        cache.keep(key, code)
    for name in re.findall(rb"scipy\.(\w+)\0", code):
        _bind_scipy(name.decode())
    for name in re.findall(rb"fortran\.(\w+)\0", code):
        llvm.add_symbol(f"fortran.{name.decode()}", Fortran(name.decode()).address)
    for name in re.findall(rb"python\.(Py\w+)\0", code):
        llvm.add_symbol(f"python.{name.decode()}", python_address(name.decode()))
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    addresses.update({name: engine.get_function_address(name) for name in names})


def routine_address(routine: Routine, as_step: bool) -> int:
    def text() -> str:
        from bugs_cli.jit.codegen.routine_ir import routine_module

        return routine_module(routine, as_step)

    name = f"step.{routine.name}" if as_step else routine.name
    with lock:
        if name not in addresses:
            # The routine's own file may lie outside the package.
            written = stamp_of([routine.function.__code__.co_filename])
            load(f"{name} {written}", text, [name], optimise=True)
    return addresses[name]


@once
def function_of(routine: Routine) -> Callable[..., Any]:
    """The routine as a C function, which takes addresses for arrays and releases the GIL."""
    returns = _C_TYPES[routine.function.__annotations__["return"]]
    kinds: Any = (_C_TYPES.get(kind, ctypes.c_void_p) for kind in routine.types)
    return one_thread(ctypes.CFUNCTYPE(returns, *kinds)(routine_address(routine, as_step=False)))


def call_routine(routine: Routine, *args: Any) -> Any:
    """Run a routine as native code, compiling it first if need be."""
    passed = []
    for kind, arg in zip(routine.types, args, strict=True):
        if kind in ("Ints", "Floats", "Memory"):
            assert arg.flags.c_contiguous and arg.dtype == (np.int32 if kind == "Ints" else float)
        passed.append(arg.ctypes.data if isinstance(arg, np.ndarray) else arg)
    return function_of(routine)(*passed)
