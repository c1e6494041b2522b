"""Usage: torch_peers.py section|batch

Times PyTorch on the copies of that benchmark, in the same way, and prints a name and seconds on each line.
"""

import itertools
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import torch


def median_seconds(
    work: Callable[[], object], repeats: int, rounds: int, wait: Callable[[], object] = torch.cuda.synchronize
) -> float:
    samples = []
    for _ in range(rounds + 1):
        wait()
        start = time.perf_counter()
        for _ in range(repeats):
            work()
        wait()
        samples.append((time.perf_counter() - start) / repeats)
    return statistics.median(samples[1:])


def time_batches() -> None:
    for n in (64, 256):
        fields = torch.rand(5, n + 4, n + 4, n + 4, dtype=torch.float64, device="cuda")
        edges = slice(2, 4), slice(2, n + 2), slice(n, n + 2)
        boxes = [box for box in itertools.product(edges, repeat=3) if box != (edges[1],) * 3]
        sources = [field[box] for box in boxes for field in fields]
        targets = [source.contiguous() for source in sources]
        print(f"pack/{n}", median_seconds(partial(torch._foreach_copy_, targets, sources), 20, 15))


def time_sections() -> None:
    array = torch.rand(8, 256, 256, 256, dtype=torch.float64, device="cuda")
    places = {
        "device": torch.zeros(array.numel(), dtype=array.dtype, device="cuda"),
        "pinned": torch.zeros(array.numel(), dtype=array.dtype, pin_memory=True),
        "pageable": torch.zeros(array.numel(), dtype=array.dtype),
    }
    sections = {
        "x_face": array[:, :252, :252, :2],
        "y_face": array[:, :252, :2, :252],
        "interior": array[:, :252, :252, :252],
        "reversed": array.permute(0, 3, 2, 1),
    }
    for name, section in sections.items():
        face = name.endswith("face")
        for place, storage in places.items():
            packed = storage[: section.numel()].view(section.shape)
            repeats = 20 if face and place != "pageable" else 4 if place == "device" else 1
            rounds = 15 if face else 9
            for way, target, source in ("to", packed, section), ("from", section, packed):
                copy = partial(target.copy_, source, non_blocking=True)
                print(f"{name}/{way}_{place}", median_seconds(copy, repeats, rounds))


if __name__ == "__main__":
    {"section": time_sections, "batch": time_batches}[sys.argv[1]]()
