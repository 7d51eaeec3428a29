"""Nested data as a directory without pickle: JSON, NumPy arrays, LightGBM text and skops files.

model.json holds the structure. Each other file is named by the hash of its contents and is written
first, so an interrupted save leaves the previous model intact, and damage is detected.
"""

import hashlib
import inspect
import io
import json
import math
import pkgutil
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from graphworth.exceptions import InputError
from graphworth.utils.files import write_atomically
from graphworth.utils.imports import import_lightgbm
from graphworth.utils.versions import require_supported_format

MANIFEST = "model.json"
PART_NAME = re.compile(r"[0-9a-f]{24}\.(?:npy|npz|txt|skops)")
TRUSTED_PACKAGES = ("sklearn", "lightgbm")
TRUSTED_NAMES = ("numpy.dtype", "collections.OrderedDict", "collections.defaultdict")
CONTAINERS: dict[str, Callable[[list[Any]], Any]] = {
    "tuple": tuple,
    "dict": dict,
    "objects": partial(np.array, dtype=object),
}


def write_archive(directory: Path, content: dict[str, Any], format_version: int) -> None:
    """Write `content`, replacing an earlier archive. Other files in `directory` are retained."""
    if directory.is_file():
        raise InputError(f"{directory} is a file. A model is saved to a directory.")
    manifest = directory / MANIFEST
    previous = set(PART_NAME.findall(_read_manifest(manifest))) if manifest.exists() else set()
    parts: dict[str, bytes] = {}
    text = json.dumps({"graphworth_format": format_version, **_encode_value(content, parts)})
    for name, data in [*parts.items(), (MANIFEST, text.encode())]:
        with write_atomically(directory / name) as path:
            path.write_bytes(data)
    for name in previous - parts.keys():
        (directory / name).unlink(missing_ok=True)


def read_archive(directory: Path, format_version: int, trusted: Iterable[Any]) -> dict[str, Any]:
    """Read an archive. `trusted` are the user's classes and functions that it may refer to."""
    if not (directory / MANIFEST).is_file():
        raise InputError(
            f"{directory} is not a model directory: it has no {MANIFEST}. For a joblib file of "
            "graphworth 0.1, run: graphworth migrate FILE --out DIRECTORY"
        )
    named = (item if hasattr(item, "__qualname__") else type(item) for item in trusted)
    trusted_names = {f"{item.__module__}.{item.__name__}" for item in named}
    try:
        content = json.loads(_read_manifest(directory / MANIFEST))
        require_supported_format(content["graphworth_format"], format_version, directory)
        return _decode_value(content, directory, trusted_names)
    except InputError:
        raise
    except (FileNotFoundError, KeyError, TypeError, ValueError) as error:
        raise make_damage_error(directory, error) from error


def make_damage_error(directory: Path, cause: Exception) -> InputError:
    return InputError(f"The model in {directory} is damaged ({cause!r}). Save it again.")


def _read_manifest(path: Path) -> str:
    text = path.read_text("utf-8", errors="replace")
    if '"graphworth_format"' not in text:
        raise InputError(f"{path} is not a graphworth model. Choose another directory.")
    return text


def _hash_part(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def _encode_value(value: Any, parts: dict[str, bytes]) -> Any:
    """JSON for `value`. A mapping with the key "$" is a tagged value; files go into `parts`."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = value.item()
    if isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if type(value) in (list, tuple):
        items = [_encode_value(item, parts) for item in value]
        return items if isinstance(value, list) else {"$": "tuple", "items": items}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and key != "$" for key in value):
            return {key: _encode_value(item, parts) for key, item in value.items()}
        return {"$": "dict", "items": [_encode_value(list(item), parts) for item in value.items()]}
    if isinstance(value, np.ndarray) and value.dtype == object:
        return {"$": "objects", "items": _encode_value(value.tolist(), parts)}
    buffer = io.BytesIO()
    if isinstance(value, np.ndarray):
        np.save(buffer, value, allow_pickle=False)
        suffix, data = "npy", buffer.getvalue()
    elif sparse.issparse(value):
        sparse.save_npz(buffer, value, compressed=False)
        suffix, data = "npz", buffer.getvalue()
    elif type(value).__module__ == "lightgbm.basic":
        suffix, data = "txt", value.model_to_string().encode()
    else:
        suffix, data = "skops", _dump_object(value)
    name = f"{_hash_part(data)}.{suffix}"
    parts[name] = data
    return {"$": "file", "name": name}


def _decode_value(value: Any, directory: Path, trusted_names: set[str]) -> Any:
    if isinstance(value, list):
        return [_decode_value(item, directory, trusted_names) for item in value]
    if not isinstance(value, dict):
        return value
    if "$" not in value:
        return {key: _decode_value(item, directory, trusted_names) for key, item in value.items()}
    if value["$"] != "file":
        return CONTAINERS[value["$"]](_decode_value(value["items"], directory, trusted_names))
    name = value["name"]
    data = (directory / name).read_bytes() if PART_NAME.fullmatch(name) else b""
    if not name.startswith(_hash_part(data)):
        raise ValueError(f"{name} does not match its hash")
    if name.endswith(".npy"):
        return np.load(io.BytesIO(data), allow_pickle=False)
    if name.endswith(".npz"):
        return sparse.load_npz(io.BytesIO(data))
    if name.endswith(".txt"):
        return import_lightgbm().Booster(model_str=data.decode())
    return _load_object(data, trusted_names)


def _dump_object(value: Any) -> bytes:
    import skops.io

    try:
        data = skops.io.dumps(value)
        for name in skops.io.get_untrusted_types(data=data):
            _resolve_name(name)
    except (AttributeError, ImportError, TypeError, ValueError) as error:
        raise InputError(
            f"{type(value).__name__} cannot be saved without pickle ({error}). Define its classes "
            "and functions at the top level of a module, or save the model with joblib."
        ) from error
    return data


def _load_object(data: bytes, trusted_names: set[str]) -> Any:
    import skops.io

    names = skops.io.get_untrusted_types(data=data)
    if missing := [
        name for name in names if name not in trusted_names and not _is_library_class(name)
    ]:
        raise InputError(
            f"The model uses {', '.join(missing)}, which a model directory only names. Import "
            "each from that module, and pass it: load_model(path, custom_components=[...])."
        )
    return skops.io.loads(data, trusted=names)


def _resolve_name(name: str) -> Any:
    return pkgutil.resolve_name(":".join(name.rsplit(".", 1)))


def _is_library_class(name: str) -> bool:
    """Functions are never trusted by default, since one could be applied to stored arguments."""
    if name.partition(".")[0] not in TRUSTED_PACKAGES:
        return name in TRUSTED_NAMES
    try:
        resolved = _resolve_name(name)
    except (AttributeError, ImportError):
        return False
    return inspect.isclass(resolved) and resolved.__module__.partition(".")[0] in TRUSTED_PACKAGES
