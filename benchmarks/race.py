"""A user's whole job, from process start to exit, beside the peers.

    python -m benchmarks.race PHOTOS OUT PEERS [--seed N] [--large N] [--plot FILE]

PEERS is a virtual environment with the peers. A tenth of the photos get a planted copy: two in
three an everyday edit of benchmarks/edits/, and the others a hard one.
"""

import itertools
import json
import random
import shlex
import shutil
import tempfile
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks import edits, plots, samples
from benchmarks.timing import HAARPOON, parser_of, row, timed

RIVALS = {
    "imagededup": "imagededup",
    "imagehash pHash": "imagehash",
    "PDQ with FAISS": "pdq",
    "imgdd": "imgdd",
    "difPy": "difpy",
}


def plant(originals, folder, seed):
    """Return the planted pairs, by file name."""
    listed = folder.with_suffix(".json")
    if not listed.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        rng, pairs = random.Random(seed), []
        for number, path in enumerate(originals):
            shutil.copyfile(path, folder / f"{number}.jpg")
        for number in rng.sample(range(len(originals)), len(originals) // 10):
            name, edit = rng.choice([*rng.choice([edits.EVERYDAY] * 2 + [edits.HARD]).items()])
            # The edits that paste in a second photo get an abstract one, so that it is no copy.
            other = edits.load(originals[number]).resize((4, 3)).rotate(180).resize((400, 300))
            edit(edits.load(originals[number]), rng, other).save(
                folder / f"{number}-{name}.jpg", quality=90
            )
            pairs.append([f"{number}.jpg", f"{number}-{name}.jpg"])
        (folder / "empty.jpg").touch()
        (folder / "text.jpg").write_text("not a picture")
        (folder / "cut.jpg").write_bytes(originals[0].read_bytes()[:700])
        listed.write_text(json.dumps(pairs))
    return set(map(frozenset, json.loads(listed.read_text())))


def own_pairs(out):
    groups = map(json.loads, out.splitlines())
    return [(group["keep"], copy["key"]) for group in groups for copy in group["copies"]]


def listed_pairs(out):
    lines = map(shlex.split, out.decode().splitlines())
    return [pair for line in lines for pair in itertools.combinations(line, 2)]


def contestants(folder, peers, place):
    for flags in ["--quick"], []:
        command = HAARPOON, "dupes", folder, "--json", *flags, "--index", f"{place}/{len(flags)}"
        yield " ".join(["haarpoon", *flags]), command, own_pairs
    yield "haarpoon, second run", command, own_pairs
    for name, function in RIVALS.items():
        script = Path(__file__).with_name("rivals.py")
        yield name, (peers / "bin" / "python", "-P", script, function, folder), json.loads
    if shutil.which("findimagedupes"):
        yield "findimagedupes", ("findimagedupes", "-R", folder), listed_pairs


def race(folder, planted, peers):
    row(
        f"{len(list(folder.iterdir())):,} files",
        f"Found, of {len(planted)}",
        "Other pairs",
        "s",
        "MB",
    )
    results = {}
    with tempfile.TemporaryDirectory(dir=folder.parent) as place:
        for name, command, pairs_in in contestants(folder, peers, place):
            run = timed(*command, cwd=place)
            pairs = {frozenset(Path(path).name for path in pair) for pair in pairs_in(run.out)}
            others = {pair for pair in pairs - planted if len(pair) == 2}
            results[name] = run.seconds, 100 * len(pairs & planted) / len(planted)
            row(
                name,
                len(pairs & planted),
                len(others),
                f"{run.seconds:.1f}",
                f"{run.megabytes:.0f}",
            )
            if name == "haarpoon":
                own_others = others
    print("haarpoon's other pairs:", *(" + ".join(sorted(pair)) for pair in own_others), sep="\n  ")
    return results


def plot(panels, path):
    figure = Figure((9, 3.4), layout="constrained")
    all_axes = figure.subplots(1, 2, sharey=True)
    for axes, (title, results) in zip(all_axes, panels.items(), strict=True):
        results.pop("haarpoon, second run")
        for marker, (name, point) in zip("oDs^vP*X", results.items(), strict=False):
            color = "#0b7285" if "haarpoon" in name else "#6c757d"
            axes.plot(*point, marker, color=color, markersize=8, label=name)
        axes.set(title=title, xscale="log", xlabel="seconds, start to exit", ylim=(-5, 105))
        axes.set_xticks([1, 2, 5, 10, 20, 50], ["1", "2", "5", "10", "20", "50"])
        axes.minorticks_off()
    all_axes[0].set_ylabel("planted copies found, %")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    plots.save(figure, Path(path))


def main(photos, out, peers, seed, large, plot_to):
    found = edits.distinct(edits.photos_in(photos))
    sets = {
        f"{len(found):,} small photos": found,
        f"{large} photos of 12 megapixels": edits.photos_in(samples.large_jpegs(found, out, large)),
    }
    timed(HAARPOON, "dupes", Path(__file__).parents[1] / "examples", "--index", out / "warm")
    panels = {}
    for number, (title, originals) in enumerate(sets.items()):
        folder = out / f"race-{seed}-{number}-{len(originals)}"
        panels[title] = race(folder, plant(originals, folder, seed), peers)
    if plot_to:
        plot(panels, plot_to)


if __name__ == "__main__":
    parser = parser_of(__doc__, "photos", "out", "peers")
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--large", type=int, default=150)
    parser.add_argument("--plot", dest="plot_to")
    main(**vars(parser.parse_args()))
