"""Usage: plot_trace.py TRACE.json PLOT.svg

Draws the first buffers of a file from HIPBUF_TRACE: device 0's bytes over time, and below that each buffer's life.
"""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt

BUFFERS = 40


def main(trace_file: str, plot_file: str) -> None:
    events = json.loads(Path(trace_file).read_text(encoding="utf-8"))["traceEvents"]
    births = [e for e in events if e["ph"] == "b"][:BUFFERS]
    deaths = {e["id"]: e["ts"] for e in events if e["ph"] == "e"}
    levels = [e for e in events if e["ph"] == "C" and e["name"] == "device 0" and e["ts"] <= births[-1]["ts"]]
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "hipbuf"})
    figure, (top, bottom) = plt.subplots(2, sharex=True, figsize=(9, 4.2), layout="constrained")
    for key, colour in [("reserved", "#888888"), ("used", "#0072b2")]:
        mebibytes = [e["args"][key] / 2**20 for e in levels]
        top.step([e["ts"] / 1e3 for e in levels], mebibytes, where="post", label=key, color=colour)
    for e in births:
        life = (deaths[e["id"]] - e["ts"]) / 1e3
        bottom.barh(Path(e["name"]).name, life, left=e["ts"] / 1e3, color="#56b4e9", edgecolor="#0072b2")
    top.set(ylabel="MiB", ylim=(0, None))
    top.legend(frameon=False)
    bottom.set(xlabel="ms", xlim=(levels[0]["ts"] / 1e3, levels[-1]["ts"] / 1e3))
    bottom.invert_yaxis()
    figure.savefig(plot_file, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
