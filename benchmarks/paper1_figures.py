"""The first paper's figures, drawn from the experiments of `benchmarks.paper1`."""

import numpy as np
from matplotlib.figure import Figure

from benchmarks.plots import COLORS
from haarpoon import paper1

THETA_TICKS = (0, 1, 3, 7, 15, 40, 100)


def quantizers():
    """Figure 1."""
    figure = Figure(figsize=(9, 2.2), layout="constrained")
    values = np.linspace(-1.25, 1.25, 1001)
    panels = figure.subplots(1, 3, sharey=True)
    for axes, theta, color in zip(panels, (0, 0.4, 0.75), COLORS, strict=False):
        axes.plot(values, paper1.quantize(values, theta), color=color)
        axes.set(title=f"θ = {theta}", xlabel="Coefficient", yticks=(-2, -1, 1, 2))
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("Level")
    return figure


def truncations(experiment, curves):
    """Figures 3 and 4."""
    figure = Figure(figsize=(11, 3.9), layout="constrained")
    precision, error, histogram = figure.subplots(1, 3)
    edges = np.expm1(np.linspace(0, np.log1p(experiment.thetas[-1]), 25))
    for ((keep, zeros), curve), color in zip(curves.items(), COLORS, strict=True):
        label = f"M = {keep}"
        style = {"color": color, "linewidth": 1.3, "label": label}
        if zeros == "kept":
            retained = np.abs(experiment.items[paper1.largest(experiment.items, keep)])
            histogram.stairs(100 * np.histogram(retained, edges)[0] / retained.size, edges, **style)
        else:
            style |= {"linestyle": "--", "label": f"{label}, zeros {zeros}"}
        precision.plot(experiment.thetas, curve.precision, **style)
        error.plot(experiment.thetas, curve.error / 1000, **style)
    precision.set(xlabel="θ", ylabel="PR20, %")
    error.set(xlabel="θ", ylabel="E(θ), thousands")
    histogram.set(xlabel="Magnitude", ylabel="Retained coefficients, %")
    for axes in precision, error, histogram:
        axes.axvline(experiment.fitted, color="gray", linestyle=":", label="fitted θ*")
        axes.set_xscale("function", functions=(np.arcsinh, np.sinh))
        axes.set(xlim=(0, experiment.thetas[-1]), xticks=THETA_TICKS)
        axes.grid(alpha=0.3)
    figure.legend(*precision.get_legend_handles_labels(), loc="outside lower center", ncols=6)
    figure.suptitle(f"{experiment.name}, {len(experiment.items):,} pictures")
    return figure


def theory(experiment):
    """Figure 5, with the printed mixture beside the fitted one."""
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    density, cost, slope = figure.subplots(1, 3)
    edges = np.arange(-80.5, 81)
    shares = np.histogram(experiment.items, edges)[0] / experiment.items.size
    density.stairs(shares, edges, color="0.8", fill=True, label=experiment.name)
    values, thetas = np.linspace(-80, 80, 1601), np.linspace(0, 8, 400) ** 2
    mixtures = {"Fitted": experiment.mixture, "Printed": paper1.PRINTED_MIXTURE}
    for (name, mixture), color in zip(mixtures.items(), COLORS[::4], strict=True):
        best = paper1.optimal_theta(mixture)
        style = {"color": color, "linewidth": 1.3, "label": f"{name}, θ* = {best:.2f}"}
        density.plot(values, mixture.density(values), **style)
        for derivative, axes in enumerate((cost, slope)):
            axes.plot(
                thetas, paper1.expected_error(thetas, mixture, derivative=derivative), **style
            )
            axes.axvline(best, color=color, linestyle=":")
    density.set(xlabel="Coefficient", ylabel="Density", yscale="log", ylim=(1e-6, 1))
    density.minorticks_off()
    cost.set(xlabel="θ", ylabel="Expected error C(θ)")
    slope.set(xlabel="θ", ylabel="C′(θ)", ylim=(-2.5, 2.5))
    for axes in density, cost, slope:
        axes.grid(alpha=0.3)
    cost.legend(*density.get_legend_handles_labels(), fontsize="small")
    return figure
