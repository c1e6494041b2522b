"""Usage: torch_training.py LIBTORCH_POOL [ALLOCATOR]

Trains a small transformer on batches of varying length, with each allocator in processes of its own, and compares
what they reserve and how long a step takes. Given an allocator, it trains once and prints the figures as JSON.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import torch

sys.path.append(str(Path(__file__).parents[2] / "examples" / "pytorch_allocator"))
from torch_pool import Pool

ALLOCATORS = ["hipbuf", "pytorch", "hipbuf_virtual", "pytorch_expandable"]
LAYERS, WIDTH, HEADS, WORDS, BATCH, SHORTEST, LONGEST = 6, 512, 8, 8000, 32, 32, 512
STEPS, ROUNDS = 200, 2


def train(library: Path, allocator: str) -> dict[str, Any]:
    pool = Pool(library, allocator == "hipbuf_virtual") if allocator.startswith("hipbuf") else None
    torch.manual_seed(1)
    layer = torch.nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, dropout=0, batch_first=True, norm_first=True)
    model = torch.nn.Sequential(
        torch.nn.Embedding(WORDS, WIDTH),
        torch.nn.TransformerEncoder(layer, LAYERS, enable_nested_tensor=False),
        torch.nn.Linear(WIDTH, WORDS),
    ).cuda()
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-5)

    def step(length: int) -> float:
        words = torch.randint(WORDS, (BATCH, length), device="cuda")
        loss = torch.nn.functional.cross_entropy(model(words).flatten(0, 1), words.flatten())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        return float(loss.item())

    step(SHORTEST)  # loads PyTorch's kernels
    lengths = random.Random(1)
    start = time.perf_counter()
    losses = [step(lengths.randint(SHORTEST, LONGEST)) for _ in range(STEPS)]
    return {
        "step": (time.perf_counter() - start) / STEPS,
        "reserved": pool.peak_reserved_bytes() if pool else torch.cuda.max_memory_reserved(),
        "live": None if pool else torch.cuda.max_memory_allocated(),
        "losses": losses,
    }


def run(library: str, allocator: str) -> dict[str, Any]:
    settings = {"PYTORCH_CUDA_ALLOC_CONF": f"expandable_segments:{allocator == 'pytorch_expandable'}"}
    command = [sys.executable, __file__, library, allocator]
    return dict(json.loads(subprocess.check_output(command, env=os.environ | settings)))


def judge(what: str, value: float, target: float) -> None:
    print(f"[{what} {value:.3f} <= {target:.3f} {'met' if value <= target else 'MISSED'}]")


def compare(library: str) -> None:
    runs: dict[str, list[Any]] = {name: [] for name in ALLOCATORS}
    for turn in range(ROUNDS):
        for name in ALLOCATORS[:: -1 if turn % 2 else 1]:
            runs[name].append(run(library, name))
    step = {name: statistics.median(r["step"] for r in each) for name, each in runs.items()}
    reserved = {name: max(r["reserved"] for r in each) for name, each in runs.items()}
    print(f"PyTorch {torch.__version__}, {runs['pytorch_expandable'][0]['live'] >> 20} MiB live at the peak")
    for name in ALLOCATORS:
        print(f"{name:20} {reserved[name] >> 20:6} MiB reserved {step[name] * 1e3:8.2f} ms a step")
    for ours, theirs, share in [("hipbuf", "pytorch", 0.8), ("hipbuf_virtual", "pytorch_expandable", 1)]:
        judge(f"reserved {ours}/{theirs}", reserved[ours] / reserved[theirs], share)
        judge(f"step {ours}/{theirs}", step[ours] / step[theirs], 1.02)
    reference = torch.tensor(runs["pytorch"][0]["losses"])
    if not all(torch.allclose(torch.tensor(r["losses"]), reference, rtol=1e-4) for e in runs.values() for r in e):
        sys.exit("[WRONG RESULT] the losses differ")


if __name__ == "__main__":
    if len(sys.argv) == 2:
        compare(sys.argv[1])
    elif len(sys.argv) == 3 and sys.argv[2] in ALLOCATORS:
        print(json.dumps(train(Path(sys.argv[1]), sys.argv[2])))
    else:
        sys.exit(__doc__)
