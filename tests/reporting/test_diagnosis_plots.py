from matplotlib.text import Text

from graphworth.reporting.diagnosis_plots import plot_diagnosis


def test_class_names_drawn_verbatim(diagnosis):
    figures = list(plot_diagnosis(diagnosis).values())
    for figure in figures:
        figure.draw_without_rendering()  # raises if the first class name is parsed as mathtext
    heatmaps, _, curves = figures
    for figure in (heatmaps, curves):
        assert set(diagnosis.classes) <= {text.get_text().strip() for text in figure.findobj(Text)}
    assert heatmaps.axes[0].images[0].get_array().tolist() == diagnosis.graphs[1].ccns
