"""Doxygen's input filter: prints a header without its detail namespaces and its version, line for line.

The public classes inherit members from a few classes in detail, so those stay. device_buffer documents its own.
"""

import re
import sys
from pathlib import Path

VERSION = re.compile(r"::inline HIPBUF_RELEASE")
NAME = r"namespace (?:hipbuf::)?detail(?:::rtc|::messaging)?"
DETAIL = re.compile(rf"^({NAME} \{{\n)(.*?)(^\}}  // {NAME}$)", re.M | re.S)
BASES = "span_base|view_base|host_owner|basic_pool|plan_base"
BASE = re.compile(rf"(^(?:///[^\n]*\n)*(?:template [^\n]*\n)?class (?:{BASES}) [^\n]*\{{$.*?^\}};$)", re.M | re.S)


def bases_only(namespace: re.Match[str]) -> str:
    pieces = BASE.split(namespace[2])
    pieces[::2] = ["\n" * piece.count("\n") for piece in pieces[::2]]
    return f"/** What public classes inherit from. */ {namespace[1]}{''.join(pieces)}{namespace[3]}"


def main(path: str) -> None:
    text = DETAIL.sub(bases_only, VERSION.sub("", Path(path).read_text(encoding="utf-8")))
    sys.stdout.write(re.sub(r"using base::(\w+);", r"auto \1(...);", text))


if __name__ == "__main__":
    main(sys.argv[1])
