"""Reads a patch file with Python's safetensors, from the format's description alone. As a program, prints it as JSON."""

import json
import sys

import numpy as np
from safetensors import deserialize, safe_open


def decode(tensor):
    data, dtype = bytes(tensor["data"]), tensor["dtype"]
    if dtype == "BF16":
        return (np.frombuffer(data, "<u2").astype("<u4") << 16).view("<f4")
    return np.frombuffer(data, {"I64": "<i8", "F16": "<f2", "F32": "<f4"}[dtype])


def read_patch(path):
    """The metadata, and for each tensor its flat indices (None when dense) and new values."""
    with safe_open(path, "numpy") as file:
        metadata = file.metadata()
    with open(path, "rb") as file:
        stored = {name: decode(tensor) for name, tensor in deserialize(file.read())}
    sparse = {e["name"]: (stored.pop(e["indices"]), stored.pop(e["values"])) for e in json.loads(metadata.get("sparse", "[]"))}
    return metadata, {**sparse, **{name: (None, values) for name, values in stored.items()}}


if __name__ == "__main__":
    metadata, tensors = read_patch(sys.argv[1])
    listed = {name: dict(indices=None if i is None else i.tolist(), values=v.tolist()) for name, (i, v) in tensors.items()}
    json.dump(dict(metadata=metadata, tensors=listed), sys.stdout)
