"""Fails unless the library's includes point one way, and the core is silent about what plugs into it.

docs/architecture.md draws the same table.
"""

import graphlib
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent / "include" / "hipbuf"
RELEASE = "detail/base/release.hpp"

# Each folder of detail/ may include those before it. The public headers beside it are those that folders include.
CORE = {
    "base": ["call_site", "exceptions"],
    "view": ["order", "range", "device_span", "device_view", "host_span", "host_view", "grid_stride"],
    "runtime": ["device", "device_limits", "version", "event", "error", "shutdown"],
    "memory": ["stream_ref", "resource"],
    "copy": [],
    "owner": [],
    "launch": ["dimensions", "launch_config"],
}
# Each of these may include the core, and no other of them.
EXTENSIONS = {
    "pool": ["pool_options", "pool_stats"],
    "check": [],
    "batch": [],
    "ipc": [],
    "report": ["memory_holder"],
    "rtc": ["rtc/program_options"],
}
# This one is built on the public headers.
ABOVE = "mpi"
EXTENSION_WORDS = re.compile(r"(?<!worker_)pool|checker|checking|checked mode|\brtc\b|run-time compil", re.I)


def layer_of(header: str) -> str:
    """Gives "public" for a header that no folder may include."""
    if header.startswith("detail/"):
        return header.split("/")[1].replace("generated", "rtc")
    return next((layer for layer, names in (CORE | EXTENSIONS).items() if header[:-4] in names), "public")


def visible_from(layer: str) -> list[str]:
    core = list(CORE)
    if layer in CORE:
        return core[: core.index(layer) + 1]
    return [*core, layer] if layer in EXTENSIONS else [*core, *EXTENSIONS, ABOVE, "public"]


def faults_of(header: str, text: str, included: list[str]) -> list[str]:
    layer = layer_of(header)
    if layer not in (*CORE, *EXTENSIONS, ABOVE, "public"):
        return [f"{header} is in no folder that .ci/layers.py knows"]
    faults = [
        f"{header} ({layer}) includes {h} ({layer_of(h)})" for h in included if layer_of(h) not in visible_from(layer)
    ]
    if layer in CORE and header.startswith("detail/"):
        faults += [f'{header} is in the core, and says "{word}"' for word in set(EXTENSION_WORDS.findall(text))]
    return faults


def main() -> None:
    includes: dict[str, list[str]] = {}
    faults: list[str] = []
    for path in sorted(ROOT.rglob("*.hpp")):
        header, text = path.relative_to(ROOT).as_posix(), path.read_text(encoding="utf-8")
        includes[header] = re.findall(r"^#include <hipbuf/(.+)>", text, re.M)
        if header.startswith("sim/"):
            faults += [f"{header} stands in for HIP, and includes {h}" for h in includes[header]]
        else:
            faults += faults_of(header, text, includes[header])
    sees_release = {RELEASE}
    for header in graphlib.TopologicalSorter(includes).static_order():  # raises for a cycle
        if header.startswith("sim/") or sees_release.intersection(includes.get(header, [])):
            sees_release.add(header)
        elif header in includes and "inline HIPBUF_RELEASE" in (ROOT / header).read_text(encoding="utf-8"):
            faults.append(f"{header} opens the inline namespace, and does not include {RELEASE}")
    version = re.findall(r"project\(hipbuf VERSION (\d+)\.(\d+)", (ROOT.parents[1] / "CMakeLists.txt").read_text())[0]
    if f"HIPBUF_RELEASE v{'_'.join(version)}\n" not in (ROOT / RELEASE).read_text():
        faults.append(f"{RELEASE} does not follow the version in CMakeLists.txt")
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
