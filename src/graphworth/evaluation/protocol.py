"""`Protocol`: an audit's models, hyperparameter grids and training options."""

import itertools
from dataclasses import dataclass, field, fields, make_dataclass
from typing import Annotated, Any, Literal, Self, TypeVar, cast

import msgspec
from msgspec import Meta

from graphworth.exceptions import require_known
from graphworth.models.interface import Model
from graphworth.models.registry import HYPERPARAMETERS, MODELS
from graphworth.pipeline.config import Count, PipelineOptions

T = TypeVar("T")
Grid = Annotated[tuple[T, ...], Meta(min_length=1)]


class _DefaultGrid(tuple):
    """Marks a grid that the caller did not pass."""


class _DefaultOverrides(dict):
    """Marks the models' own default grids, which a grid that the caller passes overrides."""


# One field for each hyperparameter of the registered models.
_Grids: Any = make_dataclass(
    "_Grids",
    [
        (name, cast(Any, Grid)[p.annotation], field(default=_DefaultGrid(p.grid or [p.default])))
        for name, p in HYPERPARAMETERS.items()
    ],
    frozen=True,
    kw_only=True,
)


@dataclass(frozen=True, kw_only=True)
class Protocol(PipelineOptions, _Grids):
    """The defaults are the `default` preset. docs/protocol.md explains each field."""

    models: Grid[str] = tuple(MODELS)
    folds: Annotated[int, Meta(ge=2)] | Literal["auto"] = "auto"
    repeats: Count | Literal["auto"] = "auto"
    selection: Literal["ensemble", "best"] = "ensemble"
    final_runs: Annotated[int, Meta(ge=0)] = 0
    prune: bool = True
    guards: bool = True
    transductive: bool = False
    diagnostics: bool = True
    model_overrides: dict[str, dict[str, Any]] = field(
        default_factory=lambda: _DefaultOverrides({n: m.default_grids for n, m in MODELS.items()})
    )

    def __new__(cls, **values: Any) -> Self:
        for key in values:
            require_known(key, [f.name for f in fields(cls)], "protocol key")
        return super().__new__(cls)

    def __post_init__(self) -> None:
        if isinstance(self.model_overrides, _DefaultOverrides):
            remaining = {
                name: {k: v for k, v in grids.items() if isinstance(getattr(self, k), _DefaultGrid)}
                for name, grids in self.model_overrides.items()
            }
            object.__setattr__(self, "model_overrides", _DefaultOverrides(remaining))

    def expand_grid(self, model: Model) -> list[dict[str, Any]]:
        """Every combination of a model's hyperparameters. The first is the pruning reference."""
        names, overrides = model.search_parameters, self.model_overrides.get(model.name, {})
        grids = [overrides.get(name, getattr(self, name)) for name in names]
        return [dict(zip(names, point, strict=True)) for point in itertools.product(*grids)]

    def count_reruns(self, inner_count: int) -> int:
        """How often a model's selected hyperparameters are fitted again in one fold."""
        return inner_count * self.final_runs or inner_count - 1

    def to_dict(self) -> dict[str, Any]:
        """`method.protocol` of result.json, where the models' sections have the key "own"."""
        values = msgspec.json.decode(msgspec.json.encode(self))
        values["own"] = values.pop("model_overrides")
        return values
