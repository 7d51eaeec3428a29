from dataclasses import replace

import pytest

import graphworth as gw
from graphworth.evaluation.presets import PRESETS, load_protocol
from graphworth.exceptions import InputError
from graphworth.models.registry import MODELS


@pytest.fixture
def load_toml(tmp_path):
    def load_text(text, distance="auto"):
        (tmp_path / "p.toml").write_text(text, encoding="utf-8")
        return load_protocol(tmp_path / "p.toml", distance)

    return load_text


def expand_grid(protocol, model):
    return protocol.expand_grid(MODELS[model])


def test_paper_grid_sizes():
    paper = load_protocol("paper")
    sizes = {model: len(expand_grid(paper, model)) for model in paper.models}
    assert sizes == {"mlp": 18, "sdgn": 72, "gin": 144, "gcn": 72}


@pytest.mark.parametrize(("distance", "ks"), [("auto", {0, 2, 4, 9}), ("cosine", {1, 3, 5, 10})])
def test_paper_sdgn_k_depends_on_distance(distance, ks):
    assert {point["k"] for point in expand_grid(load_protocol("paper", distance), "sdgn")} == ks


@pytest.mark.parametrize("name", ["default", "thorough"])
def test_mlp_has_largest_grid(name):
    sizes = {model: len(expand_grid(PRESETS[name], model)) for model in MODELS}
    assert sizes["mlp"] == max(sizes.values())


def test_section_overrides_file_and_file_overrides_base(load_toml):
    protocol = load_toml('\ufeffbase = "paper"\nk = [5]\nhidden = 64\n[gin]\nk = [1, 3]\n')
    assert {(p["k"], p["hidden"]) for p in expand_grid(protocol, "sdgn")} == {(5, 64)}
    assert {p["k"] for p in expand_grid(protocol, "gin")} == {1, 3}
    assert (protocol.epochs, protocol.scale) == (5000, False)
    assert [p["layers"] for p in expand_grid(load_toml("layers = [3]"), "mlp")] == [3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("epoch = 3", "Did you mean 'epochs'"),
        ("[gin]\nepochs = 3", "setting of gin called 'epochs'"),
        ("[mlp]\nk = [3]", "setting of mlp called 'k'"),
        ('models = ["gat"]', "model called 'gat'"),
        ('base = "fast"', "base protocol"),
        ("folds = 1", ">= 2.*folds"),
        ("k = []", "length >= 1.*k"),
        ("[gin]\nk = [-1]", ">= 0"),
        ('scale = "yes"', "bool.*scale"),
        ("gin = 3", r"\[gin\]"),
        ("folds = ", "not TOML"),
    ],
)
def test_invalid_file_names_cause(load_toml, text, message):
    with pytest.raises(InputError, match=message):
        load_toml(text)


@pytest.mark.parametrize("changes", [{"layers": (3,)}, {"layers": (2,)}, {"k": (5, 7)}])
def test_protocol_object_equals_the_same_toml(tmp_path, changes):
    path = tmp_path / "protocol.toml"
    path.write_text("\n".join(f"{key} = {list(values)}" for key, values in changes.items()))
    expected = load_protocol(path)
    assert load_protocol(gw.Protocol(**changes)) == expected
    assert load_protocol(replace(gw.Protocol(), **changes)) == expected


@pytest.mark.parametrize(
    ("call", "suggestion"),
    [
        (lambda: gw.Protocol(layer=(3,)), "layers"),
        (lambda: gw.audit("digits", protocl="paper"), "protocol"),
        (lambda: gw.audit("digits", job=1), "jobs"),
        (lambda: gw.diagnose("digits", sed=1), "seed"),
        (lambda: gw.GraphClassifier(columns={"dorp": "a"}).fit([[0], [1]], [0, 1]), "drop"),
    ],
)
def test_misspelt_keyword_lists_the_choices(call, suggestion):
    with pytest.raises(gw.InputError, match=f"Did you mean '{suggestion}'.*Choose from"):
        call()
