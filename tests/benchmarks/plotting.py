"""What the plots of the manual share: their command line and their frame."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

Run = dict[str, Any]


def plot(draw: Callable[[Figure, list[Run]], None], usage: str | None) -> None:
    """`draw` adds the panels. The legend is that of the first."""
    if len(sys.argv) != 3:
        sys.exit(usage)
    results = json.loads(Path(sys.argv[1]).read_text())
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "hipbuf"})
    figure = plt.figure(figsize=(9, 3.4), layout="constrained")
    draw(figure, results["benchmarks"])
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=len(labels), frameon=False)
    figure.suptitle(results["context"]["device"])
    figure.savefig(sys.argv[2], metadata={"Date": None, "Creator": None})
