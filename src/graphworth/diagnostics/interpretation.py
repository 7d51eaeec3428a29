"""Prose interpretations of the measures in a diagnosis."""

import numpy as np

from graphworth.diagnostics.records import ClassCurves, GraphDiagnosis

MAX_TRUSTED_ERROR = 0.05
_MIN_ACCURACY_CHANGE = 0.01


def interpret_measures(
    graphs: list[GraphDiagnosis], curves: ClassCurves, classes: list[str]
) -> dict[str, str]:
    """Return one paragraph per topic, for `Diagnosis.readings`.

    Paragraphs about a single graph use the one with k equal to `curves.k`.
    """
    reference_graph = next(graph for graph in graphs if graph.k == curves.k)
    return {
        "ccns": _interpret_ccns(reference_graph, classes),
        "prediction": _interpret_prediction(graphs),
        "homophily": _interpret_homophily(reference_graph, curves),
        "curves": _interpret_curves(curves, reference_graph.trusted),
        "separability": _interpret_separability(graphs),
    }


def _interpret_ccns(graph: GraphDiagnosis, classes: list[str]) -> str:
    ccns = np.array(graph.ccns)
    excess = ccns - (ccns.diagonal()[:, None] + ccns.diagonal()) / 2
    np.fill_diagonal(excess, np.inf)
    first, second = divmod(int(excess.argmin()), len(classes))
    text = (
        "CCNS is the distance between the neighbour class distributions of two rows, from 0 "
        "(identical) to 1.41 (no class in common). Low within a class and high between classes "
        f"means that neighbourhoods separate the classes. At k = {graph.k} it is "
        f"{graph.within:.2f} within and {graph.between:.2f} between."
    )
    if len(classes) == 2:
        return text
    pair = f"'{classes[first]}' and '{classes[second]}'"
    return f"{text} The least separated classes are {pair} ({ccns[first, second]:.2f})."


def _interpret_prediction(graphs: list[GraphDiagnosis]) -> str:
    source = "The prediction comes from a Gaussian mixture fitted to the table, with no graph."
    max_error = max(graph.prediction_error for graph in graphs)
    untrusted_ks = [str(graph.k) for graph in graphs if not graph.trusted]
    if not untrusted_ks:
        return f"{source} Its mean error is at most {max_error:.3f}, so it can be trusted here."
    return (
        f"{source} Do not trust it at k = {', '.join(untrusted_ks)}: its mean error reaches "
        f"{max_error:.3f}, above the limit of {MAX_TRUSTED_ERROR}. The mixture fits poorly, or "
        "the classes are too small to measure precisely. Use the measured values."
    )


def _interpret_homophily(graph: GraphDiagnosis, curves: ClassCurves) -> str:
    chance = sum(probability**2 for probability in curves.prior)
    return (
        f"At k = {graph.k}, {graph.homophily.edge:.0%} of edges connect rows of one class, against "
        f"{chance:.0%} for random edges. High homophily is no reason to use a graph: these edges "
        "are derived from the features, which a model without a graph already uses."
    )


def _interpret_curves(curves: ClassCurves, is_trusted: bool) -> str:
    caveat = "" if is_trusted else " They also rely on a Gaussian mixture, so they are approximate."
    local_fraction, prior = np.mean(curves.own_share, axis=0)[0], np.mean(curves.prior)
    return (
        f"In a very small cube around a row, {local_fraction:.0%} of the rows are expected to be "
        "of its class (the mean over classes). As the side eps grows, that fraction tends to the "
        f"class prior ({prior:.0%}). A cube of side {curves.suggested_eps:.3g} contains about "
        f"{curves.k} of the other rows. The curves give extra weight to dense regions.{caveat}"
    )


def _interpret_separability(graphs: list[GraphDiagnosis]) -> str:
    best_graph = max(graphs, key=lambda graph: graph.separability.with_row)
    scores = best_graph.separability
    change = scores.with_row - scores.before
    if abs(change) < max(_MIN_ACCURACY_CHANGE, 2 * scores.standard_error):
        conclusion = "That is no clear change."
    elif change < 0:
        conclusion = "Averaging makes the classes less separable."
    else:
        conclusion = "Averaging helps this linear model, though a stronger one may not need it."
    return (
        f"On held-out rows, a linear classifier has a balanced accuracy of {scores.before:.3f} "
        f"from the row alone, and at best {scores.with_row:.3f} (k = {best_graph.k}) once the row "
        f"is averaged with its neighbours. {conclusion} Only an audit tests whether a graph helps."
    )
