"""The second paper's table and precision-recall curves.

python -m benchmarks.paper2 DATA [--figures docs/figures] [--runs 20]

DATA/oxford holds the Oxford scenes. Photo Tourism sets are measured too if they are there: any
folder one or two levels below DATA that holds patches0000.bmp.
"""

from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from benchmarks import plots
from benchmarks.timing import parser_of, print_table
from haarpoon import paper2
from haarpoon.errors import HaarpoonError

COLORS = dict(zip(("L2", "L1", "KL", "χ²", "GCL"), plots.COLORS, strict=True))
DESCRIPTORS = ("l2", "thres", "opencv")
MEASURES = {"average_precision": "AP, %", "false_positive_rate": "FPR at 99% recall, %"}

Results = dict[bool, list[paper2.Trial]]  # by jitter


def column(trials: list[paper2.Trial], descriptor: str, distance: str, field: str) -> np.ndarray:
    chosen = (t for t in trials if (t.descriptor, t.distance) == (descriptor, distance))
    return np.array([getattr(trial, field) for trial in chosen])


def print_tables(name: str, results: Results) -> None:
    for field, title in MEASURES.items():
        rows = []
        for jitter, trials in results.items():
            for kind in DESCRIPTORS:
                fits = [(fit.alpha, fit.beta) for fit in column(trials, kind, "GCL", "fitted")]
                fitted = "{:.2f}, {:.1f}".format(*np.mean(fits, axis=0))
                runs = [column(trials, kind, distance, field) for distance in COLORS]
                cells = (f"{run.mean():.2f} ± {run.std(ddof=1):.2f}" for run in runs)
                rows.append([f"`{kind}`", "yes" if jitter else "no", fitted, *cells])
        header = ["Descriptor", "Jitter", "α, β", *COLORS]
        print_table(f"{name}: {title}", header, rows)


def draw_curves(name: str, results: Results, path: Path) -> None:
    figure = Figure(figsize=(10, 4), layout="constrained")
    for axes, (jitter, trials) in zip(figure.subplots(1, 2), results.items(), strict=True):
        for distance, color in COLORS.items():
            for kind, dashes in ("l2", "-"), ("thres", "--"):
                mean = column(trials, kind, distance, "precision").mean(axis=0)
                label = f"{distance}, {kind}"
                axes.plot(paper2.RECALLS, mean, dashes, color=color, linewidth=1.2, label=label)
        axes.set(xlim=(70, 100), ylim=(70, 100.5), xlabel="Recall, %", ylabel="Precision, %")
        axes.set_title(f"{name}, {'with' if jitter else 'without'} jitter")
        axes.grid(alpha=0.3)
    figure.axes[0].legend(loc="lower left", fontsize="small")
    plots.save(figure, path)


def main() -> None:
    parser = parser_of(__doc__, "data")
    parser.add_argument("--figures", type=Path, default=plots.FIGURES)
    parser.add_argument("--runs", type=int, default=20)
    args = parser.parse_args()
    if args.runs < 2:
        parser.error("a deviation needs at least 2 runs")
    cv2.setNumThreads(1)
    sheets = [*args.data.glob("*/patches0000.bmp"), *args.data.glob("*/*/patches0000.bmp")]
    sets = [(sheet.parent, paper2.photo_tourism_protocol) for sheet in sorted(sheets)]
    if (args.data / "oxford").is_dir() or not sets:
        sets.insert(0, (args.data / "oxford", paper2.oxford_protocol))
    for folder, protocol in sets:
        try:
            results = {on: protocol(folder, jitter=on, runs=args.runs) for on in (False, True)}
        except HaarpoonError as error:
            parser.exit(2, f"error: {error}\n")
        print_tables(folder.name, results)
        draw_curves(folder.name.title(), results, args.figures / f"paper2-{folder.name}.svg")


if __name__ == "__main__":
    main()
