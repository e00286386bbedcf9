"""Checks a merge of BF16 patches bit for bit, and prints each changed tensor's relative norm and stable rank.

Usage: merge.py BASE MERGED (PATCH WEIGHT)...
"""

import json
import sys

import numpy as np


def read(path):
    data = open(path, "rb").read()
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])
    metadata, tensors = header.pop("__metadata__", {}), {}
    for name, entry in header.items():
        raw = data[start + entry["data_offsets"][0] : start + entry["data_offsets"][1]]
        if entry["dtype"] == "I64":
            tensors[name] = np.frombuffer(raw, np.int64)
        else:
            bits = np.frombuffer(raw, np.uint16).astype(np.uint32) << 16
            tensors[name] = bits.view(np.float32).astype(np.float64).reshape(entry["shape"])
    return tensors, metadata


def patched(base, path):
    tensors, metadata = read(path)
    result = {name: tensors.get(name, values).copy() for name, values in base.items()}
    for entry in json.loads(metadata.get("sparse", "[]")):
        result[entry["name"]].flat[tensors[entry["indices"]]] = tensors[entry["values"]]
    return result


base, _ = read(sys.argv[1])
merged = patched(base, sys.argv[2])
terms = [(patched(base, path), float(weight)) for path, weight in zip(sys.argv[3::2], sys.argv[4::2])]
measures = {}
for name, before in base.items():
    bits = sum((weight * (after[name] - before) for after, weight in terms), before).astype(np.float32).view(np.uint32)
    rounded = ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)
    assert np.array_equal(rounded, merged[name]), name
    delta = np.atleast_2d(merged[name] - before)
    if delta.any():
        norm = np.linalg.norm(delta)
        measures[name] = {"norm": norm / np.linalg.norm(before), "rank": (norm / np.linalg.norm(delta, 2)) ** 2}
print(json.dumps(measures))
