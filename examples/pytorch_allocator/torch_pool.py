"""Makes a hipbuf pool PyTorch's allocator."""

import argparse
import ctypes
import sys
from pathlib import Path

import torch


class Pool:
    """Make one before the first tensor on a GPU."""

    def __init__(self, library: Path, virtual_memory: bool = False) -> None:
        path = str(library.resolve())
        self._library = ctypes.CDLL(path)
        for figure in ("used", "reserved", "peak"):
            getattr(self._library, f"pool_{figure}_bytes").restype = ctypes.c_size_t
        if virtual_memory:
            self._library.pool_use_virtual_memory()
        allocator = torch.cuda.memory.CUDAPluggableAllocator(path, "pool_allocate", "pool_free")
        allocator.allocator().set_record_stream_fn(self._address_of("pool_record_stream"))
        allocator.allocator().set_reset_fn(self._address_of("pool_empty_cache"))
        torch.cuda.memory.change_current_allocator(allocator)

    def _address_of(self, function: str) -> int | None:
        return ctypes.cast(getattr(self._library, function), ctypes.c_void_p).value

    def used_bytes(self) -> int:
        return int(self._library.pool_used_bytes(torch.cuda.current_device()))

    def reserved_bytes(self) -> int:
        return int(self._library.pool_reserved_bytes(torch.cuda.current_device()))

    def peak_reserved_bytes(self) -> int:
        return int(self._library.pool_peak_bytes(torch.cuda.current_device()))


def check(holds: bool, claim: str) -> None:
    if not holds:
        sys.exit(f"wrong: {claim}")
    print(f"right: {claim}")


def prefetched_batches_survive() -> bool:
    """Each batch is made on one stream, and dropped while a slower one has yet to read it."""
    loader, trainer, seen = torch.cuda.Stream(), torch.cuda.Stream(), []
    for number in range(20):
        with torch.cuda.stream(loader):
            batch = torch.full((1 << 20,), number, device="cuda")
        trainer.wait_stream(loader)
        batch.record_stream(trainer)
        with torch.cuda.stream(trainer):
            torch.cuda._sleep(20_000_000)
            seen.append(batch.max())
        del batch
    torch.cuda.synchronize()
    return [int(each) for each in seen] == list(range(20))


def main(library: Path) -> None:
    pool = Pool(library)
    for stream in (torch.cuda.default_stream(), torch.cuda.Stream()):
        with torch.cuda.stream(stream):
            numbers = torch.arange(1 << 20, device="cuda")
            check(pool.used_bytes() >= numbers.nbytes, "a tensor's memory is the pool's")
            check((2 * numbers + 1).sum().item() == 1 << 40, "PyTorch computes in it")
            del numbers
            check(pool.used_bytes() == 0, "it goes back to the pool")

    check(prefetched_batches_survive(), "record_stream keeps a tensor's memory for a second stream")
    torch.cuda.empty_cache()
    check(pool.reserved_bytes() == 0, "empty_cache gives the memory back")

    refusal = ""
    try:
        torch.empty(1 << 48, device="cuda")
    except RuntimeError as error:
        refusal = str(error)
    check("out of memory" in refusal, "a request that is too large is an exception")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="the path of libtorch_pool.so")
    library_path = parser.parse_args().library
    if not library_path.is_file():
        parser.error(f"there is no file {library_path}")
    main(library_path)
