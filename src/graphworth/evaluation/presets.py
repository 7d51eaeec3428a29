"""The preset protocols, and the TOML file that overrides one."""

import tomllib
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import msgspec

from graphworth.evaluation.protocol import Protocol
from graphworth.exceptions import InputError, require_known
from graphworth.models.registry import HYPERPARAMETERS, MODELS

PRESETS = {
    "default": Protocol(),
    "thorough": Protocol(
        folds=10,
        hidden=(64, 128),
        layers=(2, 1),
        learning_rate=(0.01, 0.003),
        k=(10, 3, 25),
        leaves=(15, 63),
        epochs=1000,
        patience=50,
        final_runs=3,
        model_overrides={
            "mlp": {"hidden": (64, 128, 32, 256), "layers": (2, 1, 3)},
            "gcn": {"layers": (2, 3)},
            "sage": {"layers": (2, 3)},
        },
    ),
    "paper": Protocol(
        models=("mlp", "sdgn", "gin", "gcn"),
        folds=10,
        repeats=1,
        inner_folds=1,
        selection="best",
        encode_keys=False,
        hidden=(32, 64, 128),
        layers=(1, 2, 3),
        learning_rate=(0.01, 0.001),
        k=(1, 3, 5, 10),
        aggregation=("sum", "mean"),
        epochs=5000,
        patience=1000,
        batch=0,
        select="score",
        penalty=0.0,
        final_runs=3,
        scale=False,
        prune=False,
        class_weights=False,
        guards=False,
        transductive=True,
        distance="euclidean",
        search="exact",
        diagnostics=False,
        # With Euclidean distance, the paper's k for sDGN counts the row itself.
        model_overrides={"sdgn": {"k": (0, 2, 4, 9)}},
    ),
}


def load_protocol(source: str | Path | Protocol, distance: str = "auto") -> Protocol:
    """Validate a preset, a TOML file or a `Protocol`. A `distance` other than auto overrides it."""
    changes: dict[str, Any] = {}
    if isinstance(source, Protocol):
        base = source
    elif source in PRESETS:
        base = PRESETS[str(source)]
    else:
        changes = _read_toml(Path(source))
        name = str(changes.pop("base", "default"))
        require_known(name, PRESETS, "base protocol")
        base = PRESETS[name]
    if distance != "auto":
        changes["distance"] = distance
    if base is PRESETS["paper"] and changes.get("distance") == "cosine":
        base = replace(base, model_overrides={})
    return _apply_changes(base, changes)


def _read_toml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(
            f"The protocol {str(path)!r} is neither a file nor one of {', '.join(PRESETS)}."
        )
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}.") from error


def _apply_changes(base: Protocol, changes: dict[str, Any]) -> Protocol:
    shared = {key: value for key, value in changes.items() if key not in MODELS}
    keys = [field.name for field in fields(Protocol) if field.name != "model_overrides"]
    for key in shared:
        require_known(key, keys, "protocol key")
    protocol = _validate_values(base, shared)
    for name in (*protocol.models, *base.model_overrides):
        require_known(name, MODELS, "model")
    overrides = {}
    for name, model in MODELS.items():
        # A value that the user gives for all models overrides the preset's value for one.
        inherited = {k: v for k, v in base.model_overrides.get(name, {}).items() if k not in shared}
        section = changes.get(name, {})
        if not isinstance(section, dict):
            raise InputError(f"{name} must be a section of the protocol, headed [{name}].")
        for key in section:
            require_known(key, model.search_parameters or ["(it has none)"], f"setting of {name}")
        if values := inherited | section:
            validated = _validate_values(protocol, values)
            overrides[name] = {key: getattr(validated, key) for key in values}
    return replace(protocol, model_overrides=overrides)


def _validate_values(base: Protocol, changes: dict[str, Any]) -> Protocol:
    values = vars(base) | changes
    for key in (*HYPERPARAMETERS, "models"):
        if not isinstance(values[key], list | tuple):
            values[key] = [values[key]]
    try:
        return msgspec.convert(values, Protocol)
    except msgspec.ValidationError as error:
        message = str(error).replace("$.", "")
        raise InputError(f"The protocol has a bad value. {message}.") from error
