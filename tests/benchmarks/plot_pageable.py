"""Usage: plot_pageable.py RESULTS/pageable_benchmark.json PLOT.svg

Draws the rate of copies from and to a std::vector against their size.
"""

from matplotlib.figure import Figure
from plotting import Run, plot

LINES: list[tuple[str, str, str, dict[str, object]]] = [
    ("", "pinned", "pinned memory", {"color": "#888888", "linestyle": ":"}),
    ("", "hipbuf", "hipbuf::copy", {"color": "#0072b2", "linewidth": 2.5}),
    ("one_cpu/", "hipbuf", "hipbuf::copy, bound to one CPU", {"color": "#56b4e9", "linestyle": "--"}),
    ("", "hipMemcpy", "hipMemcpy", {"color": "#d55e00"}),
]


def draw(figure: Figure, benchmarks: list[Run]) -> None:
    panels = figure.subplots(1, 2, sharey=True)
    for panel, way, title in zip(panels, ["up/", "down/"], ["from a std::vector", "to a std::vector"], strict=True):
        for prefix, key, label, style in LINES:
            runs = [r for r in benchmarks if r["name"].startswith(prefix + way) and key in r]
            panel.plot([r["bytes"] for r in runs], [r["bytes"] / r[key] / 1e9 for r in runs], label=label, **style)
        panel.set_xscale("log", base=2)
        panel.set_xticks([2**12, 2**16, 2**20, 2**24, 2**28, 2**32])
        panel.set_xticklabels(["4 KiB", "64 KiB", "1 MiB", "16 MiB", "256 MiB", "4 GiB"])
        panel.set(title=title, xlim=(2**12, 2**32))
        panel.grid(alpha=0.3)
    panels[0].set(ylabel="GB/s", ylim=(0, None))


if __name__ == "__main__":
    plot(draw, __doc__)
