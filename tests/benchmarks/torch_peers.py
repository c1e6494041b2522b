"""Times PyTorch on the copies of section_benchmark, in the same way, and prints a name and seconds on each line."""

import statistics
import time

import torch


def median_seconds(target: torch.Tensor, source: torch.Tensor, repeats: int, rounds: int) -> float:
    samples = []
    for _ in range(rounds + 1):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(repeats):
            target.copy_(source, non_blocking=True)
        torch.cuda.synchronize()
        samples.append((time.perf_counter() - start) / repeats)
    return statistics.median(samples[1:])


def main() -> None:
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
            print(f"{name}/to_{place}", median_seconds(packed, section, repeats, rounds))
            print(f"{name}/from_{place}", median_seconds(section, packed, repeats, rounds))


if __name__ == "__main__":
    main()
