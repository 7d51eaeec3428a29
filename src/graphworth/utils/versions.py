"""The versions that a trial's result depends on."""

from importlib.metadata import version
from pathlib import Path

from graphworth.exceptions import InputError

FORMAT_VERSION = 2  # of run directories and model directories

# Increase it with any change to splits, encoding, graphs, models or training that alters a trial.
ALGORITHM_VERSION = 3
LIBRARIES = ("graphworth", "jax", "optax", "lightgbm", "scikit-learn", "numpy", "scipy")


def get_library_versions() -> dict[str, str]:
    return {library: version(library) for library in LIBRARIES}


def get_algorithm_version() -> str:
    """Return the key under which stored trials may be reused."""
    return " ".join([str(ALGORITHM_VERSION), *get_library_versions().values()])


def require_supported_format(found: object, supported: int, path: Path) -> None:
    if not isinstance(found, int) or not 1 <= found <= supported:
        raise InputError(
            f"{path} has format {found}, and this graphworth reads formats up to {supported}. "
            "Upgrade it."
        )
