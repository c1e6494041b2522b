"""Fails if a type of the library has changed its layout while the inline namespace has kept its name.

Libraries that are built from one namespace share state and inline functions, so they must agree on every type.
layouts.txt holds a digest of each type's members and virtual functions. With --record, new types are added to it,
and after the namespace is renamed it is written anew.
"""

import hashlib
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RECORD = ROOT / ".ci" / "layouts.txt"
# These are outside the namespace, so they can never change.
UNVERSIONED = re.compile(r"hipbuf::(call_site|\w*error|out_of_memory)")
SOURCE = """
#include <hipbuf/rtc.hpp>
#include <hipbuf/interop/dlpack.hpp>
#include <hipbuf/interop/thrust.hpp>
static_assert(sizeof(hipbuf::device_buffer<int>) + sizeof(hipbuf::pinned_buffer<int>) +
              sizeof(hipbuf::dlpack_tensor<>) + sizeof(hipbuf::pitched_buffer<int>) +
              sizeof(hipbuf::pinned_region<int>) != 0);
"""


def compile_with(*command: str) -> str:
    flags = ["-std=c++20", "-fsyntax-only", "-Iinclude", "-Iinclude/hipbuf/sim", "-xc++", "-"]
    return subprocess.run(
        [*command, *flags], cwd=ROOT, input=SOURCE, text=True, stdout=subprocess.PIPE, check=True
    ).stdout


def namespace() -> str:
    names = {
        name
        for header in (ROOT / "include").rglob("*.*")
        for name in re.findall(r"inline (?:namespace )?(v\d+)\b", header.read_text(encoding="utf-8"))
    }
    if len(names) != 1:
        sys.exit(f"The headers must all use one inline namespace, and use {sorted(names)}.")
    return str(names.pop())


def digests() -> dict[str, str]:
    parts: dict[str, list[str]] = {}
    for dump in compile_with("clang++-19", "-Xclang", "-fdump-record-layouts-complete").split("*** Dumping AST"):
        name = re.search(r"\| (?:class|struct|union) (hipbuf::.*?)(?: \(empty\))?$", dump, re.M)
        if name and name.start() == dump.index("|") and " at " not in name[1]:
            parts[name[1]] = re.findall(r"^.*\|(?:   \S.*| \[sizeof.*)$", dump, re.M)
    with tempfile.NamedTemporaryFile("r") as classes:
        compile_with("g++", f"-fdump-lang-class={classes.name}")
        for owner, table in re.findall(r"^Vtable for (hipbuf::.*)\n.*\n((?:.+\n)+)", classes.read(), re.M):
            parts.get(re.sub(r"::v\d+::", "::", owner), []).append(re.sub(r"v\d+", "", table))
    return {name: hashlib.sha256("\n".join(lines).encode()).hexdigest()[:12] for name, lines in parts.items()}


def main(record: bool) -> None:
    version, found = namespace(), digests()
    recorded_version, *lines = RECORD.read_text(encoding="utf-8").splitlines()
    known = {name: digest for digest, name in (line.split(" ", 1) for line in lines)}
    if version != recorded_version:
        known = {name: digest for name, digest in known.items() if UNVERSIONED.fullmatch(name)}
    if changed := sorted(name for name in found if known.get(name, found[name]) != found[name]):
        sys.exit(f"These have changed their layout: {', '.join(changed)}.\nRename the inline namespace {version}.")
    if record:
        entries = (f"{digest} {name}" for name, digest in sorted((known | found).items()))
        RECORD.write_text("\n".join([version, *entries, ""]), encoding="utf-8")
    elif missing := sorted(found.keys() - known.keys()):
        sys.exit(f"These are not on record: {', '.join(missing)}.\nRun: python3 .ci/layouts.py --record")


if __name__ == "__main__":
    main(sys.argv[1:] == ["--record"])
