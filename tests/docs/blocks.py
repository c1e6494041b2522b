"""Checks the code blocks of Markdown pages.

Usage: blocks.py cpp|fortran OUTPUT PAGE...         writes that language's blocks as one file, to be compiled
       blocks.py others CMAKE CHECKOUT PAGE...      configures cmake blocks, and parses c, sh and python blocks

A cpp block with an #include line stands at namespace scope. Any other is the body of a function, except for
definitions that start with __global__, struct or template, which stay visible to the rest of the page. So do the
declarations in a comment `<!-- given: hipbuf::stream s; -->`. A fortran block is the inside of a subroutine.
"""

import ast
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

LANGUAGES = ("cpp", "c", "fortran", "cmake", "sh", "python", "text")
BLOCK = re.compile(r"^ *```(?P<language>[^\n]*)\n(?P<code>.*?)^ *```$|<!-- given:(?P<given>.*?)-->", re.M | re.S)
INCLUDE = re.compile(r"^#include.*$", re.M)
DEFINITION = re.compile(r"^(?:__global__|struct|template)(?:[^\n]*\};?(?: *//[^\n]*)?$|.*?^\};?$)", re.M | re.S)
HEADERS = "hipbuf/hipbuf.hpp hipbuf/rtc.hpp array complex cstdio iostream memory numeric span string vector"
# A block with one of these words is compiled only where the macro is defined.
NEEDS = {"thrust": "HAVE_THRUST", "hipbuf::sim::": "HIPBUF_SIMULATOR"}


class Block(NamedTuple):
    page: Path
    line: int
    language: str
    code: str


def blocks_of(page: Path) -> Iterator[Block]:
    text = page.read_text(encoding="utf-8")
    for match in BLOCK.finditer(text):
        line = text.count("\n", 0, match.start()) + 1
        if match["given"] is not None:
            yield Block(page, line, "given", match["given"])
        elif match["language"] in LANGUAGES:
            yield Block(page, line + 1, match["language"], match["code"])
        else:
            sys.exit(f"{page}:{line}: a code block needs one of the languages {', '.join(LANGUAGES)}")


def placed(block: Block, code: str, offset: int = 0) -> str:
    """The code, such that the compiler blames the page for it."""
    line = block.line + block.code.count("\n", 0, offset)
    return f'#line {line} "{block.page.name}"\n{code}\n'


def cpp_of(block: Block) -> str:
    if block.language == "given":
        return placed(block, block.code)
    if INCLUDE.search(block.code):
        return f"namespace line_{block.line} {{\n{placed(block, INCLUDE.sub('', block.code))}}}\n"
    definitions = "".join(placed(block, match[0], match.start()) for match in DEFINITION.finditer(block.code))
    body = DEFINITION.sub(lambda match: "\n" * match[0].count("\n"), block.code)
    return f"{definitions}void line_{block.line}() {{\n{placed(block, body)}}}\n"


def write_cpp(pages: list[Path]) -> str:
    includes = "".join(f"#include <{header}>\n" for header in HEADERS.split())
    code = ""
    for number, page in enumerate(pages):
        code += f"namespace page_{number} {{\n"
        for block in blocks_of(page):
            if block.language in ("cpp", "given"):
                guard = f"#if {next((macro for word, macro in NEEDS.items() if word in block.code), 1)}\n"
                includes += guard + "".join(f"{line}\n" for line in INCLUDE.findall(block.code)) + "#endif\n"
                code += guard + cpp_of(block) + "#endif\n"
        code += "}\n"
    return includes + code


def write_fortran(pages: list[Path]) -> str:
    blocks = (block for page in pages for block in blocks_of(page) if block.language == "fortran")
    return "".join(f"subroutine block_{i}\n{block.code}end subroutine\n" for i, block in enumerate(blocks))


def configure(block: Block, cmake: str, checkout: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        start = "" if "project(" in block.code else "cmake_minimum_required(VERSION 3.21)\nproject(app CXX)\n"
        if not re.search(r"find_package\(hipbuf|add_subdirectory|FetchContent", block.code):
            start += "find_package(hipbuf REQUIRED)\nadd_executable(app app.cpp)\n"
        (folder / "CMakeLists.txt").write_text(start + block.code, encoding="utf-8")
        for source in re.findall(r"\w+\.(?:cpp|f90)", start + block.code):
            (folder / source).touch()
        (folder / "hipbuf").symlink_to(checkout)
        options = [f"-Dhipbuf_DIR={checkout}/cmake", f"-DFETCHCONTENT_SOURCE_DIR_HIPBUF={checkout}"]
        subprocess.run([cmake, "-S", name, "-B", f"{name}/build", "-DHIPBUF_PLATFORM=sim", *options], check=True)


def check_others(cmake: str, checkout: Path, pages: list[Path]) -> None:
    for block in (block for page in pages for block in blocks_of(page)):
        print(f"{block.page}:{block.line}: {block.language}", flush=True)
        if block.language == "cmake":
            configure(block, cmake, checkout)
        elif block.language == "sh":
            subprocess.run(["bash", "-n"], input=block.code, text=True, check=True)
        elif block.language == "c":
            command = ["cc", "-std=c99", "-Werror", "-fsyntax-only", f"-I{checkout}/include", "-xc", "-"]
            subprocess.run(command, input=block.code, text=True, check=True)
        elif block.language == "python":
            ast.parse(block.code)


def main(mode: str, target: str, *rest: str) -> None:
    paths = [Path(name) for name in rest]
    if mode == "others":
        check_others(target, paths[0], paths[1:])
    else:
        Path(target).write_text({"cpp": write_cpp, "fortran": write_fortran}[mode](paths), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
