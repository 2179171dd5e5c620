"""The optional libraries, asked for before the work that needs them."""

from importlib.util import find_spec

from bugs_cli.errors import BugsError

EXTRAS = {"plot": ("matplotlib",), "netcdf": ("h5netcdf", "h5py"), "cluster": ("distributed",)}


def require(extra: str, purpose: str) -> None:
    if absent := [name for name in EXTRAS[extra] if find_spec(name) is None]:
        raise BugsError(
            f"{purpose} needs {' and '.join(absent)}, which the extra '{extra}' of pybugs installs",
            hint=f"pip install {' '.join(absent)}",
        )
