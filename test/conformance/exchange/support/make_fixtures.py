"""Writes the files beside this one with NumPy and the safetensors library, which twill must read and match."""

import importlib
from pathlib import Path
from typing import Any

np: Any = importlib.import_module("numpy")
bfloat16: Any = importlib.import_module("ml_dtypes").bfloat16
safetensors: Any = importlib.import_module("safetensors.numpy")

HERE = Path(__file__).resolve().parent
VALUES = np.array([[0, 1.5, -2], [3.25, -100, 7]])
SHARED = {"bool": "?", "i8": "i1", "i32": "<i4", "f16": "<f2", "f32": "<f4", "f64": "<f8"}

arrays = {name: VALUES.astype(dtype) for name, dtype in SHARED.items()}
others = {
    "scalar": np.float64(2.5),
    "empty": np.zeros((0, 3)),
    "column_major": np.asfortranarray(np.arange(12.0).reshape(2, 3, 2)),
    "big_endian": VALUES.astype(">f4"),
    "big_endian_i16": VALUES.astype(">i2"),
    "u8": np.array([0, 255], "u1"),
    "i64": np.array([-(2**53), 5]),
    "i64_too_large": np.array([1, 2**53 + 1]),
    "complex": np.array([1j]),
}
for name, array in (arrays | others).items():
    np.save(HERE / name, array)

safetensors.save_file(arrays | {"bf16": VALUES.astype(bfloat16)}, HERE / "dtypes.safetensors", {"format": 'é"\n'})
safetensors.save_file({"layers.0.w": VALUES, "layers.1.w": -VALUES, "scale": np.array(2.0)}, HERE / "tree.safetensors")
safetensors.save_file({"net.0.w": VALUES[0], "net.2.w": VALUES[1]}, HERE / "gaps.safetensors")
safetensors.save_file({"a": VALUES[0], "a.b": VALUES[1]}, HERE / "clash.safetensors")
