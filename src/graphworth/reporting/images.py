"""The figures of a diagnosis as SVG data URIs, for embedding in HTML."""

import base64
import io
import re
import warnings

from matplotlib import style
from matplotlib.figure import Figure

from graphworth.diagnostics.records import Diagnosis
from graphworth.reporting.diagnosis_plots import plot_diagnosis

# Text is not converted to paths, so the browser selects fonts. The salt makes ids deterministic.
_SVG_PARAMS = {"svg.fonttype": "none", "svg.hashsalt": "graphworth"}
_INVALID_XML_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def render_diagnosis_images(diagnosis: Diagnosis) -> list[tuple[str, str]]:
    """Return (caption, data URI) pairs, which do not depend on the user's Matplotlib style."""
    with style.context(["default", _SVG_PARAMS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figures = plot_diagnosis(diagnosis)
        return [(caption, _to_data_uri(figure)) for caption, figure in figures.items()]


def _to_data_uri(figure: Figure) -> str:
    buffer = io.StringIO()
    figure.savefig(buffer, format="svg", transparent=True, metadata={"Date": None})
    svg = _INVALID_XML_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", buffer.getvalue())
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
