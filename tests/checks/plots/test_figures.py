import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import same_color
from PIL import Image
from scipy import stats

import closed_form as cf
from checks import plots

LAW = stats.gamma(3)
DRAWS = LAW.rvs((2, 4000), random_state=0)
PAIR = cf.NormalModel(mean=0, kappa=2, shape=5, scale=4).joint


@pytest.mark.slow
@pytest.mark.parametrize(
    "plot",
    [
        lambda ax: plots.plot_draws(DRAWS, LAW, ax, name="$x^$"),
        lambda ax: plots.plot_draws([1, 2, 2], stats.poisson(2), ax, name="x"),
        lambda ax: plots.plot_trace(DRAWS[0], LAW, ax, name="x"),
        lambda ax: plots.plot_error(DRAWS, LAW, ax, name="x"),
        lambda ax: plots.plot_laws({"a": cf.Beta(0.5, 0.5), "b": cf.Beta(1, 0.001)}, ax, name="x"),
        lambda ax: plots.plot_path(PAIR.rvs(20, rng=0), PAIR, ax),
        lambda ax: plots.plot_shrinkage([3, -1], 2, stats.norm([1, 0]), ax, name="x"),
        lambda ax: plots.plot_divergences({"a": DRAWS, "b": DRAWS**2}, DRAWS > 9, ax),
        lambda ax: plots.plot_false_alarms({"test": [0.01, 0.5]}, ax),
    ],
)
def test_a_plot_labels_and_returns_its_axes_and_keeps_its_legend_clear(plot):
    figure, ax = plots.figure()
    assert plot(ax) is ax
    assert ax.get_xlabel() and ax.get_ylabel() and ax.get_legend()
    figure.draw_without_rendering()
    box = ax.get_legend().get_window_extent()
    assert 0 <= box.y0 < box.y1 <= ax.xaxis.label.get_window_extent().y0
    assert 0 <= box.x0 < box.x1 <= figure.bbox.width


@pytest.mark.parametrize(
    ("draws", "law"),
    [
        (np.linspace(0.93, 0.96, 100), stats.beta(4, 8)),
        (np.full(50, -40.0), LAW),
        (np.r_[np.linspace(1, 5, 900), np.full(100, 60.0)], LAW),
        (np.arange(3000, 3050), stats.poisson(2)),
    ],
)
def test_draws_far_from_the_law_are_drawn_in_full(draws, law):
    ax = plots.plot_draws(draws, law, plots.figure()[1], name="x")
    heights, edges, _ = ax.patches[0].get_data()
    assert heights @ np.diff(edges) == pytest.approx(1) and not ax.texts
    assert heights.max() < ax.get_ylim()[1] and edges[0] < law.median() < edges[-1]


def test_draws_off_the_chart_are_counted():
    ax = plots.plot_draws([1, 2, 9, np.inf, np.nan], LAW, plots.figure()[1], name="x", span=(0, 5))
    assert ax.texts[0].get_text() == "3 of 5 off the chart"
    wild = plots.plot_draws(np.r_[DRAWS[0], 1e9], LAW, plots.figure()[1], name="x")
    assert wild.get_xlim()[1] < 20 and "of 4,001 off" in wild.texts[0].get_text()


def test_a_curve_keeps_its_colour_from_one_figure_to_the_next():
    def colours(*labels, exact=None):
        curves, ax = dict.fromkeys(labels, (0, 1)), plots.figure()[1]
        plots.plot_curves([0, 1], curves, ax, xlabel="x", ylabel="y", exact=exact)
        return {line.get_label(): line.get_color() for line in ax.lines}

    first = colours("exact", "Laplace", "mine", "ADVI", exact="exact")
    assert len(set(first.values())) == 4
    assert colours("ADVI", "Laplace", "mine").items() <= first.items()
    histogram = plots.plot_draws(DRAWS, LAW, plots.figure()[1], name="x", label="ADVI").patches[0]
    assert same_color(histogram.get_facecolor(), first["ADVI"])


def test_axes_can_share_one_legend():
    figure, (left, right) = plots.figure(2)
    plots.plot_draws(DRAWS, LAW, left, name="x")
    plots.plot_draws(DRAWS, LAW, right, name="x", label="others")
    (legend,) = plots.share_legend(figure).legends
    assert [text.get_text() for text in legend.texts] == ["draws", "exact", "others"]
    assert not left.get_legend() and not right.get_legend()


def test_the_histogram_of_right_draws_meets_the_curve():
    ax = plots.plot_draws(DRAWS, LAW, name="x")
    heights, edges, _ = ax.patches[0].get_data()
    curve = np.interp((edges[1:] + edges[:-1]) / 2, *ax.lines[0].get_data())
    assert heights == pytest.approx(curve, abs=0.04)
    plt.close(ax.figure)


def test_for_independent_draws_the_error_lines_are_the_standard_error():
    error, mcse, line = plots.plot_error(DRAWS, LAW, plots.figure()[1], name="x").lines
    assert error.get_ydata()[-1] == pytest.approx(abs(DRAWS.mean() - 3))
    for curve in (mcse, line):
        assert curve.get_ydata()[-1] == pytest.approx(stats.sem(DRAWS, axis=None), rel=0.15)


def test_contours_hold_their_share_of_the_mass():
    ax = plots.plot_path(PAIR.rvs(5, rng=0), PAIR, plots.figure()[1])
    fresh = np.column_stack(list(PAIR.rvs(4000, rng=1).values()))
    shares = [path.contains_points(fresh).mean() for path in ax.collections[0].get_paths()]
    assert shares[1:] == pytest.approx([0.9, 0.5], abs=0.035)


@pytest.mark.slow
def test_the_animation_is_a_gif_whose_frames_differ(tmp_path):
    path = plots.save_convergence_gif(DRAWS[0], LAW, tmp_path / "a.gif", name="x", frames=3)
    with Image.open(path) as gif:
        assert (gif.format, gif.n_frames) == ("GIF", 3)  # Pillow merges equal frames.


def test_what_cannot_be_drawn_is_refused():
    with pytest.raises(ValueError, match=r"shape \(2, 3, 4\)"):
        plots.plot_trace(np.ones((2, 3, 4)), LAW, name="x")
    with pytest.raises(ValueError, match="law of one number"):
        plots.plot_draws(DRAWS, cf.Beta([1, 2], 3), name="x")
    with pytest.raises(ValueError, match="finite sd"):
        plots.plot_error(DRAWS, stats.cauchy(), name="x")
