import numpy as np
import pytest
from numpy.testing import assert_allclose

from graphworth import theory
from graphworth.exceptions import InputError
from graphworth.paper import figures
from graphworth.paper.examples import PRIORS, make_overlapping_mixture


def test_figure_4_matches_published():
    closed_form, monte_carlo, measured = figures.compute_figure_4_ccns().values()
    assert_allclose(closed_form, [[0, 1], [1, 0]], atol=0.06)
    assert_allclose(np.diag(monte_carlo), [0.27, 0.30], atol=0.03)
    assert_allclose(np.diag(measured), [0.29, 0.30], atol=0.03)
    assert_allclose(
        [monte_carlo[0, 1], monte_carlo[0, 1], measured[0, 1]], [1.0, 1.1, 1.1], atol=0.06
    )


def test_figure_3_sed_values():
    values = [theory.sed(make_overlapping_mixture(PRIORS[0], shift))[0, 1] for shift in (-3, 0, 3)]
    assert_allclose(values, [0.947, 0.342, 0.975], atol=5e-4)


def test_write_png_and_pdf(tmp_path, monkeypatch):
    monkeypatch.setattr(
        figures, "REDUCED_SETTINGS", (theory.SearchSetting(2, 2, 2, 1.0, epochs=5),)
    )
    monkeypatch.setattr(figures, "ROW_COUNT", 500)
    messages = []
    paths = figures.write_figures(tmp_path / "new", progress=messages.append)
    assert sorted(paths) == sorted((tmp_path / "new").iterdir())
    assert [path.read_bytes()[:4] for path in paths] == [b"\x89PNG", b"%PDF"] * 6
    assert (messages[0], messages[-1]) == ("Searched 1 of 1", "Wrote Figure 6")


def test_output_path_is_file(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot create directory"):
        figures.write_figures(tmp_path / "file")
