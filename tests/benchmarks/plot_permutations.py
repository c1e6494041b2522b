"""Usage: plot_permutations.py RESULTS/permutation_benchmark.json PLOT.svg

Draws the rate of each random permutation, as a share of a contiguous copy's, by the size of its elements.
"""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt

MARKS = [
    ("hipbuf", "hipbuf::copy", "#0072b2", "o"),
    ("jax", "JAX", "#d55e00", "x"),
    ("torch", "PyTorch", "#888888", "+"),
]


def main(results_file: str, plot_file: str) -> None:
    results = json.loads(Path(results_file).read_text())
    runs = [r for r in results["benchmarks"] if r["name"].startswith("random/")]
    sizes = sorted({r["element"] for r in runs})
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "hipbuf"})
    figure, panels = plt.subplots(1, len(sizes), figsize=(9, 3.4), sharey=True, layout="constrained")
    for panel, size in zip(panels, sizes, strict=True):
        group = sorted((r for r in runs if r["element"] == size), key=lambda r: r["contiguous"] / r["hipbuf"])
        for key, label, color, marker in MARKS:
            shares = [100 * r["contiguous"] / r[key] for r in group if key in r]
            panel.plot(shares, marker, color=color, markersize=4, label=label)
        panel.set(title=f"{size:.0f}-byte elements", xticks=[])
        panel.grid(alpha=0.3)
    panels[0].set(ylabel="% of a contiguous copy's rate", ylim=(0, None))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(results["context"]["device"])
    figure.savefig(plot_file, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
