"""Usage: checked_mode.py BIN

Prints what checked mode and NVIDIA's compute-sanitizer cost the examples in the folder BIN, as a Markdown table.
"""

import os
import re
import statistics
import subprocess
import sys
from pathlib import Path

SANITIZERS = {
    "memcheck": ["compute-sanitizer", "--tool=memcheck", "--leak-check=full", "--track-stream-ordered-races=all"],
    "initcheck": ["compute-sanitizer", "--tool=initcheck"],
}
EXAMPLES = [["pipeline"], ["pipeline", str(1 << 27)], ["pooled_solver"]]


def run(command: list[str], checked: bool = False) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, "HIPBUF_CHECK": str(int(checked))}
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def elapsed(command: list[str], checked: bool = False) -> float:
    """The milliseconds that an example says its work took."""
    output = run(command, checked).stdout
    found = re.search(r"elapsed ([0-9.]+) ms", output)
    if found is None:
        sys.exit(f"{command} failed: {output}")
    return float(found[1])


def print_costs(folder: Path) -> None:
    print("| example | unchecked | checked mode |", " | ".join(SANITIZERS), "|\n|---|---|---|---|---|")
    for name, *arguments in EXAMPLES:
        command = [str(folder / name), *arguments]
        pairs = [(elapsed(command), elapsed(command, True)) for _ in range(5)]
        base, checked = (statistics.median(times) for times in zip(*pairs, strict=True))
        others = [checked, *(elapsed(SANITIZERS[key] + command) for key in SANITIZERS)]
        print(f"| `{' '.join([name, *arguments])}` | {base:.2f} ms |", *(f"{time / base:.2f}× |" for time in others))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print_costs(Path(sys.argv[1]))
