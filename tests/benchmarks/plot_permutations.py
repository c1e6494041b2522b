"""Usage: plot_permutations.py RESULTS/permutation_benchmark.json PLOT.svg

Draws the rate of each random permutation, as a share of a contiguous copy's, by the size of its elements.
"""

from matplotlib.figure import Figure
from plotting import Run, plot

MARKS = [
    ("hipbuf", "hipbuf::copy", "#0072b2", "o"),
    ("jax", "JAX", "#d55e00", "x"),
    ("torch", "PyTorch", "#888888", "+"),
]


def draw(figure: Figure, benchmarks: list[Run]) -> None:
    runs = [r for r in benchmarks if r["name"].startswith("random/")]
    sizes = sorted({r["element"] for r in runs})
    panels = figure.subplots(1, len(sizes), sharey=True)
    for panel, size in zip(panels, sizes, strict=True):
        group = sorted((r for r in runs if r["element"] == size), key=lambda r: r["contiguous"] / r["hipbuf"])
        for key, label, color, marker in MARKS:
            shares = [100 * r["contiguous"] / r[key] for r in group if key in r]
            panel.plot(shares, marker, color=color, markersize=4, label=label)
        panel.set(title=f"{size:.0f}-byte elements", xticks=[])
        panel.grid(alpha=0.3)
    panels[0].set(ylabel="% of a contiguous copy's rate", ylim=(0, None))


if __name__ == "__main__":
    plot(draw, __doc__)
