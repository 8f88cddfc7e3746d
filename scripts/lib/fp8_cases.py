"""Writes the inputs of scripts/check-fp8 into a folder, each with PyTorch's result.

FROM-TO.in and FROM-TO.out are a conversion. TYPE-OPERATOR.reduced holds, at 256 a + b, the
reduction of the elements a and b. Every NaN is written as Weft's.
"""

import pathlib
import sys

import torch

FP8 = {"F8_E4M3": torch.float8_e4m3fn, "F8_E5M2": torch.float8_e5m2}
TYPES = FP8 | {"F16": torch.float16, "BF16": torch.bfloat16, "F32": torch.float32}
NANS = {"F8_E4M3": 0x7F, "F8_E5M2": 0x7F, "F16": 0x7E00, "BF16": 0x7FC0, "F32": 0x7FC00000}
INTEGERS = {1: torch.int8, 2: torch.int16, 4: torch.int32}
OPERATORS = {
    "SUM": torch.add,
    "PROD": torch.mul,
    "AVG": lambda a, b: (a + b) / 2,
}
REACH = 256


def every_value(dtype):
    return torch.arange(1 << (8 * dtype.itemsize)).to(INTEGERS[dtype.itemsize]).view(dtype)


def dense_floats():
    """The floats around every float with four fraction bits: all FP8 values, and all ties."""
    centres = torch.arange(1 << 13) << 19
    bits = centres[:, None] + torch.arange(-REACH, REACH + 1)
    return bits.flatten().to(torch.int32).view(torch.float32)


def write(path, tensor):
    path.write_bytes(tensor.view(torch.uint8).numpy().tobytes())


def write_result(path, values, name):
    result = values.to(TYPES[name])
    bits = result.view(INTEGERS[result.dtype.itemsize])
    write(path, bits.masked_fill(result.float().isnan(), NANS[name]))


def main(folder):
    print("PyTorch", torch.__version__)
    for source, dtype in TYPES.items():
        values = dense_floats() if source == "F32" else every_value(dtype)
        for target in TYPES:
            if source in FP8 or target in FP8:
                write(folder / f"{source}-{target}.in", values)
                write_result(folder / f"{source}-{target}.out", values, target)
    for name, dtype in FP8.items():
        values = every_value(dtype).float()
        for operator, apply in OPERATORS.items():
            pairs = apply(values[:, None], values[None, :]).flatten()
            write_result(folder / f"{name}-{operator}.reduced", pairs, name)


main(pathlib.Path(sys.argv[1]))
