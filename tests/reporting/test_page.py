import base64
import json
import os
import re
import shutil
import subprocess
import threading
from dataclasses import fields, replace
from functools import partial
from html.parser import HTMLParser
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

import graphworth as gw
from graphworth.evaluation.recommendation import recommend_model
from graphworth.evaluation.results import AuditResult
from graphworth.reporting.page import render_audit

CLASSES = ["<script>document.title='ran'</script>", "$x_$ 病気\x07مرض [bold] =1+1 a&b"]
LINK, TARGET = '"><img src=/injected onerror=alert(1)>', "</title>{{ 7 * 7 }}"
COLUMNS = ["</style><link rel=stylesheet href=/injected>", "long" * 75]

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def result():
    """An audit with an informative link and two label budgets, which renders every section."""
    rng = np.random.default_rng(0)
    ward, load = np.arange(900) // 2, rng.normal(size=900)
    is_high = load[np.arange(900) ^ 1] > 0  # the load of the other row in the ward
    columns = {COLUMNS[0]: load, COLUMNS[1]: rng.normal(size=900), LINK: ward}
    columns |= {f"gauge {n}": load + rng.normal(size=900) / 10 for n in range(8)}
    table = pl.DataFrame(columns | {TARGET: np.where(is_high, *CLASSES)})
    protocol = gw.Protocol(models=("linear", "graph_trees"), folds=4, model_overrides={})
    options = {"link": LINK, "graph": "knn", "labels_per_class": [30, 150], "protocol": protocol}
    return gw.audit(table, target=TARGET, jobs=1, **options)


@pytest.fixture(scope="module")
def html(result):
    return result.to_html()


def replace_fields(result, **changes):
    return AuditResult(**{f.name: getattr(result, f.name) for f in fields(AuditResult)} | changes)


def make_large_result(result):
    """Copy `result` with 100 classes and 3,703 columns."""
    classes = {f"{CLASSES[1]} {number}": 9 for number in range(100)}
    data = result.data | {"classes": classes, "numeric": [f"word{n}" for n in range(3703)]}
    f1 = dict.fromkeys(classes, 0.5)
    models = {name: replace(model, class_f1=f1) for name, model in result.models.items()}
    return replace_fields(result, data=data, models=models, warnings=tuple(COLUMNS))


class ParsedPage(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data.replace("\N{MINUS SIGN}", "-")


def test_page_matches_result(result, html):
    page, data = ParsedPage(html), result.to_dict()
    sections = [attributes["id"] for tag, attributes in page.tags if tag == "section"]
    assert sections[:7] == ["gains", "levels", "models", "k", "classes", "diagnosis", "budgets"]
    gains = [data["gain"], data["auc_gain"], *data["controls"].values()]
    gains += [part["gain"] for part in [*data["graphs"].values(), *data["budgets"]]]
    expected = [f"{gain['low']:+.3f} to {gain['high']:+.3f}" for gain in gains]
    expected += [f"{model['mean']:.3f} ± {model['std']:.3f}" for model in data["models"].values()]
    expected += [data["sentence"], data["method"]["data_hash"], "training rows"]
    expected += data["diagnosis"]["readings"].values()
    expected += [f"Use the ensemble with graph features on the graph link:{LINK}"]
    assert [text for text in expected if text not in page.text] == []


def test_names_escaped(html):
    page = ParsedPage(html)
    assert [name for name in [*CLASSES, *COLUMNS, LINK, TARGET] if name not in page.text] == []
    assert "script" not in dict(page.tags)
    links = [a[key] for _, a in page.tags for key in ("src", "href") if key in a]
    assert {link[:5] for link in links} == {"data:"}
    svg = base64.b64decode(dict(page.tags)["img"]["src"].partition(",")[2])
    assert "$x_$ 病気" in "".join(ElementTree.fromstring(svg).itertext())


def test_interval_coordinates(result, html):
    tags = [attributes for _, attributes in ParsedPage(html).tags]
    zero, margin, interval = (
        next(a for a in tags if a.get("class") == name) for name in ("zero", "margin", "interval")
    )
    zero, margin, *endpoints = (
        float(x[:-1]) for x in (zero["x1"], margin["x1"], interval["x1"], interval["x2"])
    )
    bounds = (np.array(endpoints) - zero) / (margin - zero) * result.margin
    np.testing.assert_allclose(bounds, [result.gain.low, result.gain.high], rtol=0.02)


@pytest.mark.parametrize("verdict", ["no-gain", "hurts", "inconclusive"])
def test_recommend_baseline_unless_helps(result, verdict):
    audit = replace_fields(
        result, verdict=verdict, controls=None, budgets=(), auc_gain=None, diagnosis=None
    )
    assert "Use the ensemble without a graph" in ParsedPage(render_audit(audit)).text
    single = replace_fields(audit, levels={})
    assert "Use linear, without a graph" in ParsedPage(render_audit(single)).text


def test_recommend_settings_of_selected_folds(result):
    settings = tuple({"k": k, "graph": "knn"} for k in (3, 3, 10, 3))
    selected = replace(result.models["graph_trees"], chosen=settings, champion_folds=(2,))
    audit = replace_fields(result, models=result.models | {"graph_trees": selected})
    assert recommend_model(audit, True).settings == {"k": 10, "graph": "knn"}


def test_notebook_iframe_sandboxed(result, html):
    ((tag, attributes),) = ParsedPage(result._repr_html_()).tags
    assert (tag, "sandbox" in attributes) == ("iframe", True)
    assert attributes["srcdoc"] == html


# The report runs no script, so a host page measures it in iframes.
HOST_PAGE = """<link rel=icon href=data:,><iframe src=report.html width=360></iframe>
<iframe src=large.html width=360></iframe><iframe src=large.html width=1000></iframe>
<script>onload = () => document.body.textContent = JSON.stringify(Array.from(window, frame => ({
  title: frame.document.title,
  overflow: frame.document.documentElement.scrollWidth - frame.innerWidth,
  requests: frame.performance.getEntriesByType("resource").length,
  brokenImages: [...frame.document.images].filter(image => !image.naturalWidth).length,
  intervalWidth: frame.document.querySelector(".interval").getBoundingClientRect().width,
})))</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_browser_rendering(result, html, tmp_path):
    pages = {"host": HOST_PAGE, "report": html, "large": render_audit(make_large_result(result))}
    for name, text in pages.items():
        (tmp_path / f"{name}.html").write_text(text, encoding="utf-8")
    requested_paths = set()

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requested_paths.add(self.path)

    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync enable-logging=stderr dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *(f"--{flag}" for flag in flags.split())]
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        command += [f"--user-data-dir={tmp_path / 'profile'}"]
        command += [f"http://127.0.0.1:{server.server_port}/host.html"]
        process = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)
        server.shutdown()

    assert "CONSOLE" not in process.stderr
    assert requested_paths == {f"/{name}.html" for name in pages}
    frames = json.loads(re.search(r"<body>(.*)</body>", process.stdout, re.DOTALL)[1])
    assert len(frames) == 3
    for frame in frames:
        assert frame["title"].startswith("table: helps")
        assert (frame["overflow"] <= 0, frame["requests"], frame["brokenImages"]) == (True, 0, 0)
        assert frame["intervalWidth"] > 10
