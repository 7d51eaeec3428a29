"""Imports that can fail for a reason that the user can correct."""

import sys
from pathlib import Path
from types import ModuleType

from graphworth.exceptions import InputError


def add_working_directory_to_path() -> None:
    """Unlike `python`, an installed command does not look for modules in the working directory."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def import_lightgbm() -> ModuleType:
    try:
        import lightgbm
    except OSError as error:
        # LightGBM's wheels link to the system's OpenMP runtime and do not bundle it.
        raise InputError(
            f"LightGBM, which the boosted tree models use, cannot be loaded: {error}. It "
            "needs the OpenMP runtime library libgomp: run `apt-get install libgomp1` (Debian, "
            "Ubuntu) or `dnf install libgomp` (Fedora, RHEL). On macOS, run `brew install libomp`."
        ) from error
    return lightgbm
