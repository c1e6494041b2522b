"""Shares GPU memory with PyTorch in both directions, with no copy."""

import argparse
import ctypes
import sys
from ctypes import byref, c_char_p, c_float, c_int64, c_size_t, c_void_p, py_object, pythonapi
from pathlib import Path

import torch

# Python passes DLPack tensors around in capsules. A consumer renames the capsule when it takes the tensor over.
# A capsule keeps only a pointer to its name, so these must live on.
FRESH, USED = b"dltensor", b"used_dltensor"
new_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", pythonapi))
capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", pythonapi))
rename_capsule = ctypes.PYFUNCTYPE(ctypes.c_int, py_object, c_char_p)(("PyCapsule_SetName", pythonapi))


class Library:
    """The functions of tensors.cpp."""

    def __init__(self, path: str) -> None:
        self._library = ctypes.CDLL(path)

    def _call(self, name: str, *arguments: object) -> None:
        function = self._library[name]
        function.restype = c_char_p
        if message := function(*arguments):
            raise RuntimeError(message.decode())

    def export_columns(self, rows: int, columns: int, step: int) -> torch.Tensor:
        managed = c_void_p()
        self._call("export_columns", c_int64(rows), c_int64(columns), c_int64(step), byref(managed))
        return torch.from_dlpack(new_capsule(managed, FRESH, None))

    def scale(self, matrix: torch.Tensor, factor: float) -> None:
        stream = torch.cuda.current_stream().cuda_stream
        capsule = torch.utils.dlpack.to_dlpack(matrix)
        managed = capsule_pointer(capsule, FRESH)
        rename_capsule(capsule, USED)
        self._call("scale_matrix", c_void_p(managed), c_float(factor), c_void_p(stream))

    def pool_bytes(self) -> int:
        used = c_size_t()
        self._call("pool_bytes", byref(used))
        return used.value


def check(holds: bool, claim: str) -> None:
    if not holds:
        sys.exit(f"wrong: {claim}")
    print(f"right: {claim}")


def numbers(rows: int, columns: int) -> torch.Tensor:
    return torch.arange(rows * columns, dtype=torch.float32, device="cuda").reshape(rows, columns)


def from_hipbuf(library: Library, step: int) -> None:
    tensor = library.export_columns(300, 200, step)
    check(tensor.is_cuda and tensor.stride() == (200, step), f"PyTorch sees our memory with strides (200, {step})")
    check(torch.equal(tensor, numbers(300, 200)[:, ::step]), "it holds what our kernel wrote")
    row = tensor[7]
    del tensor
    check(library.pool_bytes() > 0, "the buffer lives while PyTorch has a view of it")
    del row
    check(library.pool_bytes() == 0, "it goes back to the pool with the last view")


def from_pytorch(library: Library) -> None:
    before = torch.cuda.memory_allocated()
    matrix, expected = numbers(300, 200), numbers(300, 200)
    library.scale(matrix, 2)
    expected *= 2
    check(torch.equal(matrix, expected), "our kernel writes to PyTorch's memory")
    library.scale(matrix[5:250:7, 3::4].t(), -1)
    expected[5:250:7, 3::4] *= -1
    check(torch.equal(matrix, expected), "it writes only the elements of a transposed section")

    refusal = ""
    try:
        library.scale(matrix.double(), 2)
    except RuntimeError as error:
        refusal = str(error)
    check("64 bits" in refusal, "a tensor of another type is refused")
    del matrix, expected
    check(torch.cuda.memory_allocated() == before, "every tensor that we took is given back")


def main(path: str) -> None:
    library = Library(path)
    from_hipbuf(library, step=1)
    from_hipbuf(library, step=3)
    from_pytorch(library)
    with torch.cuda.stream(torch.cuda.Stream()):
        from_pytorch(library)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="the path of libtensors.so")
    library_path = parser.parse_args().library
    if not library_path.is_file():
        parser.error(f"there is no file {library_path}")
    main(str(library_path.resolve()))
