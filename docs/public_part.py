"""Doxygen's input filter: prints a header without its detail namespaces and its version, line for line.

The public classes inherit most of their members from a few classes in detail, so those stay.
"""

import re
import sys
from pathlib import Path

VERSION = re.compile(r"::inline HIPBUF_RELEASE")
NAME = r"namespace (?:hipbuf::)?detail(?:::rtc)?"
DETAIL = re.compile(rf"^({NAME} \{{\n)(.*?)(^\}}  // {NAME}$)", re.M | re.S)
BASES = "span_base|view_base|owner_base|host_owner|basic_buffer|basic_pool"
BASE = re.compile(rf"(^(?:///[^\n]*\n)*template [^\n]*\nclass (?:{BASES}) [^\n]*\{{$.*?^\}};$)", re.M | re.S)


def bases_only(namespace: re.Match[str]) -> str:
    pieces = BASE.split(namespace[2])
    pieces[::2] = ["\n" * piece.count("\n") for piece in pieces[::2]]
    return f"/** What public classes inherit from. */ {namespace[1]}{''.join(pieces)}{namespace[3]}"


def main(path: str) -> None:
    text = DETAIL.sub(bases_only, VERSION.sub("", Path(path).read_text(encoding="utf-8")))
    sys.stdout.write(text.replace("public buffer_base<T, Kind>", "public owner_base<T, Kind>"))  # an alias of it


if __name__ == "__main__":
    main(sys.argv[1])
