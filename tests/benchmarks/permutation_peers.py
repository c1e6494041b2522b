"""Usage: permutation_benchmark --benchmark_list_tests | permutation_peers.py

Times JAX and PyTorch on the permutations of that benchmark, in the same way, and prints a name and seconds on each
line. Both write into an array that is already there, and JAX's compiling is not timed.
"""

import os
import re
import sys
from dataclasses import dataclass
from functools import partial

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # PyTorch shares the device

import jax  # noqa: E402
import torch  # noqa: E402
from torch_peers import median_seconds  # noqa: E402

LONG_AXIS = 32
TYPES = {1: "uint8", 2: "int16", 4: "float32", 8: "float64", 16: "complex128", 24: "float64"}


@dataclass
class Array:
    shape: list[int]
    interior: tuple[slice, ...]


def with_ghosts(extents: list[int], ghosts: int) -> Array:
    margins = [ghosts if n >= LONG_AXIS else 0 for n in extents]
    sides = list(zip(extents, margins, strict=True))
    return Array([n + 2 * m for n, m in sides], tuple(slice(m, m + n) for n, m in sides))


def time_torch(source: Array, target: Array, axes: list[int], dtype: str) -> float:
    x, y = (torch.ones(a.shape, dtype=getattr(torch, dtype), device="cuda") for a in (source, target))
    return median_seconds(partial(y[target.interior].copy_, x[source.interior].permute(axes)), 10, 3)


def time_jax(source: Array, target: Array, axes: list[int], dtype: str) -> float:
    x, y = (jax.numpy.ones(a.shape, dtype) for a in (source, target))

    def move(x: jax.Array, y: jax.Array) -> jax.Array:
        moved = x[source.interior].transpose(axes)
        return (
            moved
            if moved.shape == y.shape
            else jax.lax.dynamic_update_slice(y, moved, [s.start for s in target.interior])
        )

    compiled = jax.jit(move, donate_argnums=1, keep_unused=True)

    def step() -> None:
        nonlocal y
        y = compiled(x, y)

    return median_seconds(step, 10, 3, lambda: y.block_until_ready())


def main() -> None:
    jax.config.update("jax_enable_x64", True)
    for found in re.finditer(r"(\d+)B/([\dx]+)/([\d.]+)/ghosts(\d+)\.(\d+)", sys.stdin.read()):
        element = int(found[1])
        extents = [int(n) for n in found[2].split("x")]
        axes = [int(a) for a in found[3].split(".")]
        if element == 24:  # neither has such a type
            extents, axes = [*extents, 3], [*axes, len(axes)]
        source = with_ghosts(extents, int(found[4]))
        target = with_ghosts([extents[a] for a in axes], int(found[5]))
        print(f"{found[0]}/jax", time_jax(source, target, axes, TYPES[element]))
        print(f"{found[0]}/torch", time_torch(source, target, axes, TYPES[element]), flush=True)


if __name__ == "__main__":
    main()
