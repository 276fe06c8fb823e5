"""What the figures share: their folder, their colors, and how they are saved."""

from pathlib import Path

import matplotlib

FIGURES = Path(__file__).parents[1] / "docs" / "figures"
COLORS = ("#0072b2", "#009e73", "#e69f00", "#cc79a7", "#d55e00")  # safe for color blindness


def save(figure, path):
    """Write an SVG whose bytes depend on the data alone."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with matplotlib.rc_context({"svg.hashsalt": "haarpoon", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
