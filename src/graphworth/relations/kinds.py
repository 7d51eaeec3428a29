"""The relation registry. A new kind of relation is one module and one entry here."""

from collections.abc import Sequence
from typing import Any

from graphworth.data.dataset import Dataset
from graphworth.exceptions import InputError
from graphworth.relations.builder import BuilderRelation
from graphworth.relations.edge_set import EdgeRelation
from graphworth.relations.links import LinkRelation
from graphworth.relations.relation import Relation

RELATION_KINDS: tuple[type[Relation], ...] = (
    BuilderRelation,
    EdgeRelation,
    LinkRelation,
)


def resolve_relations(
    dataset: Dataset, builders: Sequence[Any] = (), is_transductive: bool = False
) -> dict[str, Relation]:
    """The relations that `builders` and the data set's links and edges define, by name."""
    relations: dict[str, Relation] = {}
    for kind in RELATION_KINDS:
        for relation in kind.from_options(dataset, builders, is_transductive):
            if relations.setdefault(relation.name, relation) is not relation:
                raise InputError(
                    f"Two graphs are called {relation.name!r}. Give each once, under its own name."
                )
    return relations


def relation_from_dict(values: dict[str, Any]) -> Relation:
    """The inverse of `Relation.to_dict`. A user's builder is restored only by name."""
    kind = {cls.kind: cls for cls in RELATION_KINDS}[values["kind"]]
    return kind(**{key: value for key, value in values.items() if key != "kind"})
