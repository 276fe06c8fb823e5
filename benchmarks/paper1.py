"""The first paper's experiments: Figures 1, 3, 4 and 5, and θ* against the best θ by experiment.

python -m benchmarks.paper1 DATA [--figures docs/figures] [--pictures 10000] [--queries 1000]

docs/papers.md says what DATA holds.
"""

from dataclasses import astuple
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import datasets, paper1_figures
from benchmarks.plots import FIGURES, save
from benchmarks.timing import print_table
from haarpoon import paper1
from haarpoon.matching.ranking import PaperMatcher
from haarpoon.workers import ordered_map

# How many coefficients are kept, and whether exact zeros emit labels.
VARIANTS = ((1024, "kept"), (512, "kept"), (256, "kept"), (102, "kept"), (1024, "dropped"))
THETAS = (0, 0.1, 0.25, 0.5, 1, 1.5, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 60, 100)
TABLED_THETAS = (0, 1, 3, 7, 15, 20)
GROWTH = (1, 32, 100, 1000, 3000, 10_000)


class Curve(NamedTuple):
    """Both measures at each θ of an experiment."""

    precision: np.ndarray
    error: np.ndarray


class Experiment:
    """One picture set, searched as the paper does it."""

    def __init__(self, dataset):
        self.name, self.indexed, self.asked = dataset
        self.squares, asked = (prepared(split.pictures) for split in (self.indexed, self.asked))
        self.items, self.queries = coefficients(self.squares), coefficients(asked)
        self.mixture = paper1.fit_mixture(self.items)
        self.fitted = paper1.optimal_theta(self.mixture)
        self.thetas = np.unique([*THETAS, self.fitted, np.abs(self.items).max()])

    def search(self, theta, keep, zeros="kept"):
        label = paper1.labels if zeros == "kept" else paper1.labels_without_zeros
        index = paper1.InvertedIndex(label(self.items, theta, keep=keep))
        return [index.search(query)[0] for query in label(self.queries, theta, keep=keep)]

    def measure(self, theta, keep, zeros="kept"):
        """Return PR20 and E(θ)."""
        results = self.search(theta, keep, zeros)
        return (
            paper1.precision_at(results, self.asked.classes, self.indexed.classes),
            paper1.retrieval_error(results, self.queries, self.items),
        )

    def curve(self, keep, zeros):
        points = ordered_map(lambda theta: self.measure(theta, keep, zeros), self.thetas)
        return Curve(*np.transpose(list(points)))


def prepared(pictures):
    return np.array([paper1.prepare(pixels) for pixels in pictures])


def coefficients(squares):
    return paper1.haar2(squares).reshape(len(squares), -1)


def sweep_cells(experiment, curve):
    places = np.searchsorted(experiment.thetas, TABLED_THETAS)
    return [f"{curve.precision[at]:.2f} / {curve.error[at] / 1000:.1f}" for at in places]


def choice_cells(experiment, curve):
    """Set θ* beside the θ that is best on these very queries, by each measure."""
    thetas, (precision, error) = experiment.thetas, curve
    fitted = np.searchsorted(thetas, experiment.fitted)
    least, most = error.argmin(), precision.argmax()
    return [
        f"{thetas[fitted]:.3g}",
        f"{thetas[least]:.3g}",
        " / ".join(f"{error[at] / 1000:.1f}" for at in (0, fitted, least)),
        f"{thetas[most]:.3g}",
        " / ".join(f"{precision[at]:.1f}" for at in (0, fitted, most)),
        f"{100 * (precision[most] / precision[0] - 1):.1f}%",
    ]


def mixture_row(name, mixture):
    values = (*astuple(mixture), paper1.optimal_theta(mixture))
    return [name, *(f"{value:z.3f}" for value in values)]


def growth_row(experiment):
    """The θ that the `paper` recipe fits to the first pictures of a set."""
    rows = experiment.squares.reshape(len(experiment.squares), -1)
    sizes = [size for size in GROWTH if size <= len(rows)]
    cells = [f"{PaperMatcher().postings(rows[:size], None)['theta'][0]:.2f}" for size in sizes]
    return [experiment.name, *cells, *[""] * (len(GROWTH) - len(sizes))]


def main(arguments=None):
    parser = datasets.parser(__doc__, pictures=10_000)
    parser.add_argument("--figures", type=Path, default=FIGURES)
    args = parser.parse_args(arguments)
    experiments = [Experiment(dataset) for dataset in datasets.load_all(args)]

    save(paper1_figures.quantizers(), args.figures / "paper1-quantizers.svg")
    save(paper1_figures.theory(experiments[0]), args.figures / "paper1-theory.svg")
    print_table(
        "The mixture fitted by EM, and its θ*",
        ["Data", "p", "μ₁", "σ₁", "μ₂", "σ₂", "θ*"],
        [mixture_row("Printed", paper1.PRINTED_MIXTURE)]
        + [mixture_row(experiment.name, experiment.mixture) for experiment in experiments],
    )
    print_table(
        "θ of the `paper` recipe, by the number of pictures",
        ["Data", *(f"{size:,}" for size in GROWTH)],
        map(growth_row, experiments),
    )
    sweeps, choices = [], []
    for experiment in experiments:
        curves = {variant: experiment.curve(*variant) for variant in VARIANTS}
        path = args.figures / f"paper1-{experiment.name.lower()}.svg"
        save(paper1_figures.truncations(experiment, curves), path)
        for variant, curve in curves.items():
            sweeps.append([experiment.name, *variant, *sweep_cells(experiment, curve)])
            choices.append([experiment.name, *variant, *choice_cells(experiment, curve)])
    lead = ["Data", "M", "Zeros"]
    print_table("PR20 / E in thousands", [*lead, *(f"θ = {t}" for t in TABLED_THETAS)], sweeps)
    columns = ["θ*", "Best θ for E", "E at 0 / θ* / best", "Best θ for PR20"]
    columns += ["PR20 at 0 / θ* / best", "Gain"]
    print_table("The fitted θ* and the best θ", lead + columns, choices)


if __name__ == "__main__":
    main()
