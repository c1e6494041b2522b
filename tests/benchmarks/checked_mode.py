"""Usage: checked_mode.py BIN

Measures checked mode beside NVIDIA's compute-sanitizer: what each costs the examples in the folder BIN, and which of
the planted bugs each finds. It prints Markdown tables.
"""

import os
import re
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SANITIZERS = {
    "memcheck": ["compute-sanitizer", "--tool=memcheck", "--leak-check=full", "--track-stream-ordered-races=all"],
    "initcheck": ["compute-sanitizer", "--tool=initcheck"],
    "racecheck": ["compute-sanitizer", "--tool=racecheck"],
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
    timed = ["memcheck", "initcheck"]  # racecheck would take minutes
    print("| example | unchecked | checked mode |", " | ".join(timed), "|\n|---|---|---|---|---|")
    for name, *arguments in EXAMPLES:
        command = [str(folder / name), *arguments]
        pairs = [(elapsed(command), elapsed(command, True)) for _ in range(5)]
        base, checked = (statistics.median(times) for times in zip(*pairs, strict=True))
        others = [checked, *(elapsed(SANITIZERS[key] + command) for key in timed)]
        print(f"| `{' '.join([name, *arguments])}` | {base:.2f} ms |", *(f"{time / base:.2f}× |" for time in others))


def finders(program: str, name: str) -> set[str]:
    """The tools that find the bug. A sanitizer does if it counts more errors than in the twin, which may have some."""

    def errors(tool: list[str], variant: str) -> int:
        output = run([*tool, program, name, variant]).stdout
        # memcheck's LEAK SUMMARY comes first, but its ERROR SUMMARY counts the leaks too.
        summary = re.search(r"(?:ERROR|RACECHECK) SUMMARY: (\d+)", output)
        if summary is None:
            sys.exit(f"{tool} gave no summary for {name} {variant}: {output}")
        return int(summary[1])

    found = {key for key, tool in SANITIZERS.items() if errors(tool, "bug") > errors(tool, "fixed")}
    return found | ({"checked mode"} if run([program, name, "bug"], True).returncode != 0 else set())


def print_findings(folder: Path) -> None:
    columns = ["checked mode", *SANITIZERS]
    sources = sorted((Path(__file__).parents[1] / "check" / "planted").glob("*.cpp"))
    bugs = [(s.stem, name) for s in sources for name in re.findall(r"^PLANTED\((\w+)", s.read_text(), re.MULTILINE)]
    with ThreadPoolExecutor(12) as threads:
        found = list(threads.map(lambda bug: finders(str(folder / "hipbuf_planted"), bug[1]), bugs))
    print("\n| kind | bug |", " | ".join(columns), "|\n|---|---|---|---|---|---|")
    for (kind, name), tools in zip(bugs, found, strict=True):
        print(f"| {kind} | {name} |", *("yes |" if column in tools else "no |" for column in columns))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print_costs(Path(sys.argv[1]))
    print_findings(Path(sys.argv[1]))
