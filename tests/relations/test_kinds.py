import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from graphworth.data.loading import load_unguarded_dataset
from graphworth.data.table_options import TableOptions
from graphworth.exceptions import InputError
from graphworth.relations.builder import BuilderRelation
from graphworth.relations.kinds import RELATION_KINDS, relation_from_dict, resolve_relations


@pytest.fixture(scope="module")
def dataset():
    table = {"x": np.arange(12.0), "ward": list("abc") * 4, "town": list("uv") * 6}
    loaded = load_unguarded_dataset(table, None, (), TableOptions(link=("ward", "town")))
    return replace(loaded, edges={"edges": sparse.eye_array(12, k=1, format="csr")})


@pytest.mark.parametrize("is_transductive", [False, True])
def test_json_round_trip(dataset, is_transductive):
    relations = resolve_relations(dataset, ["mutual"], is_transductive)
    assert list(relations) == ["mutual", "edges", "link:ward", "link:town", "link:ward+town"]
    assert set(map(type, relations.values())) == set(RELATION_KINDS)
    for relation in relations.values():
        assert relation_from_dict(json.loads(json.dumps(relation.to_dict()))) == relation


def test_user_builder_is_restored_by_name():
    relation = BuilderRelation(builder=NearestNeighbors(p=1))
    restored = relation_from_dict(json.loads(json.dumps(relation.to_dict())))
    assert restored.name == relation.name == "NearestNeighbors(p=1)"


def test_only_group_link_is_transductive(dataset):
    relations = resolve_relations(replace(dataset, group="ward", edges={}))
    assert [name for name, r in relations.items() if r.is_transductive] == ["link:ward"]


def test_duplicate_name(dataset):
    with pytest.raises(InputError, match="Two graphs are called 'knn'"):
        resolve_relations(dataset, ["knn", "knn"])
