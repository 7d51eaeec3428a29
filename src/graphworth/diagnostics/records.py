"""The records of a diagnosis. Their field names are the keys of diagnosis.json."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import msgspec

from graphworth.graphs.measures import Components, Homophily, Hubs

NestedList = list[list[float]]


@dataclass(frozen=True)
class Separability:
    """The balanced accuracy of a linear discriminant on held-out rows, for each of its inputs."""

    before: float  # the row's features, before aggregation
    neighbors: float  # the mean of its neighbours (Eq. 9)
    with_row: float  # the mean of the row and its neighbours
    standard_error: float  # of with_row - before, over the held-out rows


@dataclass(frozen=True)
class GraphDiagnosis:
    """Measures of the k-NN graph at one k.

    Matrices have shape (class_count, class_count), in the order of `Diagnosis.classes`.
    """

    k: int
    radius: float  # median distance to the k-th neighbour
    ccns: NestedList
    predicted_ccns: NestedList
    cosine_ccns: NestedList
    within: float  # mean of the diagonal of `ccns`
    between: float  # mean of its off-diagonal entries
    predicted_within: float
    predicted_between: float
    prediction_error: float  # mean absolute error of `predicted_ccns`
    trusted: bool  # whether `prediction_error` is at most MAX_TRUSTED_ERROR
    homophily: Homophily
    hubs: Hubs
    components: Components
    separability: Separability


@dataclass(frozen=True)
class ClassCurves:
    """The expected same-class fraction in a cube around a row, by class and side (Eq. 7)."""

    eps: list[float]
    own_share: NestedList  # shape (class_count, len(eps))
    prior: list[float]
    k: int
    suggested_eps: float  # side of a cube that contains k other rows on average


@dataclass(frozen=True)
class Diagnosis:
    """Measured and predicted properties of a table's k-NN graphs."""

    name: str
    rows: int  # row count after sampling
    columns: int  # feature count after encoding
    classes: list[str]
    distance: str
    seed: int
    mixture_columns: int
    mixture_components: list[int]
    graphs: list[GraphDiagnosis]
    curves: ClassCurves
    readings: dict[str, str]  # interpretations: ccns, prediction, homophily, curves, separability
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return msgspec.convert(data, cls)

    def __repr__(self) -> str:
        title = f"Diagnosis of {self.name}, k = {', '.join(str(graph.k) for graph in self.graphs)}"
        return "\n\n".join([title, *self.notes, *self.readings.values()])
