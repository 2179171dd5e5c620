"""Compiles and loads LLVM IR. All that calls LLVM is here."""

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

from bugs_cli.jit.blas import fortran_address, one_thread
from bugs_cli.jit.codegen import cache
from bugs_cli.jit.codegen.normal_ir import HALF_WIDTHS
from bugs_cli.jit.codegen.prelude import GENERATOR_SYMBOLS, LIBM_SYMBOLS, with_prelude
from bugs_cli.jit.foreign import in_libm, in_numpy_random, in_python, in_scipy_special
from bugs_cli.jit.routines import Routine

lock = threading.RLock()
addresses: dict[str, int] = {}  # of the functions that have been loaded, by name
_C_TYPES = {"int": ctypes.c_int64, "float": ctypes.c_double, "bool": ctypes.c_bool, "None": None}
_DTYPES = {"Ints": np.dtype(np.int32), "Floats": np.dtype(float), "Memory": np.dtype(float)}
_FINDERS: dict[str, Callable[[str], int]] = {
    "scipy": in_scipy_special,
    "fortran": fortran_address,
    "python": in_python,
}


@once
def _features() -> str:
    return str(llvm.get_host_cpu_features().flatten())


def widest_vector() -> int:
    return 8 if "+avx512f" in _features() else 4


def pause() -> str:
    """An instruction of some dozens of cycles, for a thread that waits. ARM's yield takes one."""
    if llvm.get_default_triple().startswith(("aarch64", "arm64")):
        return "call void @llvm.aarch64.isb(i32 15)"
    return "call void @llvm.x86.sse2.pause()" if "+sse2" in _features() else ""


def _machine() -> Any:
    target = llvm.Target.from_default_triple()
    return target.create_target_machine(llvm.get_host_cpu_name(), _features(), opt=2, jit=True)


@once
def _engine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    for names, find in ((GENERATOR_SYMBOLS, in_numpy_random), (LIBM_SYMBOLS, in_libm)):
        for name in names:
            llvm.add_symbol(name, find(name))
    llvm.add_symbol("half_widths", HALF_WIDTHS.ctypes.data)
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())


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
        # Routines are vectorised as written. LLVM's own pipeline takes longer than all the rest.
        passes = llvm.create_new_module_pass_manager()
        passes.add_always_inliner_pass()
        passes.add_sroa_pass()
        passes.add_dead_arg_elimination_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        passes.add_loop_rotate_pass()
        options = llvm.create_pipeline_tuning_options(speed_level=1)
        passes.run(module, llvm.create_pass_builder(machine, options))
    return bytes(machine.emit_object(module))


def load(identity: str, text: Callable[[], str], names: list[str], optimise: bool) -> None:
    """Make the named functions known in `addresses`. `text` is called unless the code is cached."""
    engine, key = _engine(), cache.digest(f"{platform()} {source_stamp()} {identity}")
    code = cache.fetch(key)
    if code is None:
        code = _compile(text(), optimise)
        cache.keep(key, code)
    for home, find in _FINDERS.items():
        for name in re.findall(home.encode() + rb"\.(\w+)\0", code):
            llvm.add_symbol(f"{home}.{name.decode()}", find(name.decode()))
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


def address_of(array: np.ndarray) -> int:
    """Of a contiguous array. Where ctypes can share its buffer, that is five times as quick."""
    is_shared = array.size and array.flags.writeable
    return (
        ctypes.addressof(ctypes.c_char.from_buffer(array.data)) if is_shared else array.ctypes.data
    )


def passed(kind: str, arg: Any) -> Any:
    """An argument as native code takes it."""
    if kind in _DTYPES:
        assert arg.flags.c_contiguous and arg.dtype == _DTYPES[kind]
    return address_of(arg) if isinstance(arg, np.ndarray) else arg


def call_routine(routine: Routine, *args: Any) -> Any:
    """Run a routine as native code, compiling it first if need be."""
    return function_of(routine)(*(passed(*pair) for pair in zip(routine.types, args, strict=True)))
