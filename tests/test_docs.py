"""The manual's examples run, with `default` replaced by a protocol that takes a second."""

import re
import runpy
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from graphworth.evaluation.presets import PRESETS, load_protocol
from graphworth.models.registry import MODELS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / name for name in ("README.md", "CONTRIBUTING.md", "CHANGELOG.md")]
PAGES += sorted(ROOT.glob("docs/*.md"))
# These need a download, a cluster, a GPU or hours, and have tests of their own.
SKIPPED = re.compile(r"abalone|scheduler|dask|gpu|--protocol|figures")


def extract_blocks(page, language):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)
    return [text for kind, text in blocks if kind == language]


def list_runnable_blocks(page):
    return [text for text in extract_blocks(page, "python") if not SKIPPED.search(text)]


def list_commands():
    texts = [text for page in PAGES for text in extract_blocks(page, "")]
    lines = re.findall(r"^graphworth \w+ (?:digits|churn\.csv).*", "\n".join(texts), re.M)
    return sorted({line for line in lines if not SKIPPED.search(line)})


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch, fast_protocol):
    monkeypatch.chdir(tmp_path)
    options = {"models": ("linear", "graph_linear"), "k": (5,), "folds": 6, "epochs": 20}
    monkeypatch.setitem(PRESETS, "default", replace(fast_protocol, **options))
    rng = np.random.default_rng(0)
    names, age = [f"c{number}" for number in range(300)], rng.normal(45, 12, 300).round()
    columns = {"customer": names, "age": age, "town": rng.choice(list("ABCDEF"), 300)}
    columns["spend"] = rng.gamma(2, 30, 300).round(2)
    columns["Churn"] = np.where(age + rng.normal(0, 10, 300) < 40, "Yes", "No")
    pl.DataFrame(columns).write_csv("churn.csv")
    calls = {"from": rng.choice(names, 600), "to": rng.choice(names, 600)}
    pl.DataFrame(calls).write_csv("calls.csv")


@pytest.mark.parametrize("page", list(filter(list_runnable_blocks, PAGES)), ids=lambda p: p.name)
def test_python_blocks_run(page):
    namespace = {}
    for text in list_runnable_blocks(page):
        exec(text, namespace)
    assert set(namespace) > {"__builtins__"}


@pytest.mark.parametrize("line", list_commands())
def test_commands_run(line, command):
    status, output, errors = command(*shlex.split(line, comments=True)[1:])
    assert status == 0 and output, errors


def test_protocol_example_has_documented_grid(tmp_path):
    (tmp_path / "p.toml").write_text(extract_blocks(ROOT / "docs/protocol.md", "toml")[0])
    shared = {"hidden": 64, "layers": 2, "learning_rate": 0.01, "aggregation": "sum"}
    assert load_protocol("p.toml").expand_grid(MODELS["gin"]) == [shared | {"k": k} for k in (1, 3)]


@pytest.mark.parametrize(
    ("script", "expected"),
    [("save_model", "[0 0 0]"), ("own_edges", "The graph helps"), ("own_builder", "Gain(mean=")],
)
def test_example_scripts_run(script, expected, capsys):
    runpy.run_path(str(ROOT / "examples" / f"{script}.py"), run_name="__main__")
    assert expected in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_markdown_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_source_files_named_in_architecture_exist():
    paths = re.findall(r"`([\w/]+\.py)`", (ROOT / "docs/architecture.md").read_text("utf-8"))
    assert paths and not [path for path in paths if not (ROOT / "src/graphworth" / path).is_file()]
