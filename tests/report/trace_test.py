"""Runs the program `traced` with HIPBUF_TRACE and HIPBUF_REPORT, and reads what it writes as Perfetto would."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

PROGRAM = sys.argv.pop(1)


def run(*arguments: str, **settings: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([PROGRAM, *arguments], env=os.environ | settings, capture_output=True, text=True)


def events(path: Path, phase: str) -> list[Any]:
    return [e for e in json.loads(path.read_text(encoding="utf-8"))["traceEvents"] if e["ph"] == phase]


class Trace(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = Path(folder.name) / "a trace $(x) %d.json"

    def test_each_life_begins_and_ends_under_its_name(self) -> None:
        self.path.write_text("an older trace " * 1000)
        self.assertEqual(run(HIPBUF_TRACE=str(self.path)).returncode, 0)
        begun, ended = events(self.path, "b"), events(self.path, "e")
        self.assertEqual([e["args"]["bytes"] for e in begun], [1000, 500, 64])
        self.assertEqual(begun[1]["name"], 'a "b" \\ %s\t é.cpp:7')
        self.assertCountEqual([(e["id"], e["name"]) for e in begun], [(e["id"], e["name"]) for e in ended])

    def test_counters_follow_used_and_reserved_bytes(self) -> None:
        run(HIPBUF_TRACE=str(self.path))
        counters = [e for e in events(self.path, "C") if e["name"] == "device 0"]
        levels = [(e["args"]["used"], e["args"]["reserved"]) for e in counters]
        self.assertEqual(levels[:4], [(0, 65536), (1000, 65536), (1500, 66036), (1000, 65536)])
        self.assertEqual(levels[-1], (0, 0))
        self.assertEqual([e["ts"] for e in counters], sorted(e["ts"] for e in counters))

    def test_a_pool_on_a_pool_reserves_nothing_more(self) -> None:
        run("stack", HIPBUF_TRACE=str(self.path))
        levels = [(e["args"]["used"], e["args"]["reserved"]) for e in events(self.path, "C") if e["name"] == "device 0"]
        self.assertIn((1030, 65536), levels)
        self.assertEqual(levels[-1], (0, 0))

    def test_two_processes_write_a_file_each(self) -> None:
        settings = os.environ | {"HIPBUF_TRACE": str(self.path)}
        with subprocess.Popen([PROGRAM, "wait"], env=settings, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
            assert first.stdout is not None
            first.stdout.readline()
            run(HIPBUF_TRACE=str(self.path))
        self.assertEqual([len(events(path, "b")) for path in self.path.parent.iterdir()], [3, 3])

    def test_ranks_write_a_file_each_even_in_turn(self) -> None:
        for rank in "01":
            run(HIPBUF_TRACE=str(self.path), SLURM_PROCID=rank)
        self.assertEqual([len(events(path, "b")) for path in self.path.parent.iterdir()], [3, 3])

    def test_it_is_whole_up_to_an_uncaught_out_of_memory(self) -> None:
        self.assertNotEqual(run("die", HIPBUF_TRACE=str(self.path)).returncode, 0)
        self.assertEqual(len(events(self.path, "b")), 3)

    def test_a_variable_that_the_build_cannot_honour_says_so(self) -> None:
        self.assertIn("-DHIPBUF_CHECK_INDICES", run(HIPBUF_CHECK_INDICES="1").stderr)

    def test_holders_are_named_only_on_request(self) -> None:
        self.assertNotIn("largest holders", run("fail").stdout)
        self.assertIn("largest holders", run("fail", HIPBUF_REPORT="1").stdout)
        self.assertIn("largest holders", run("fail", HIPBUF_TRACE=str(self.path)).stdout)

    def test_bad_settings_are_named(self) -> None:
        self.assertIn("No such file", run(HIPBUF_TRACE=str(self.path / "below")).stdout)
        self.assertIn("HIPBUF_REPORT", run(HIPBUF_REPORT="maybe").stdout)


unittest.main()
