"""Records what NumPy, Python and torch give for the script language's expressions, rounding and .npy files."""

import json
from pathlib import Path

import numpy as np
import torch

OUT = Path(__file__).parent.parent / "fixtures"
SETUP = """
a = (arange(24).reshape(2, 3, 4) * 7 % 11 - 4) / 4
m = a[0]
v = array([0.5, -1, 2, 0.25])
s = m @ m.T + eye(3)
"""
EXPRESSIONS = """
a[1] | a[-1, -2] | a[:, 1] | a[..., 2] | a[:, ::2, ::-1] | a[0, 1:100] | a[:, -2:, :-1] | m[None] | v[:, None] | v[3:0:-2]
a[[1, 0, 1]] | a[:, [2, 0]] | a[:, [0, 2], [1, 3]] | a[[0, 1], :, [1, 3]] | a[0, :, [1, 3]] | a[:, 1, [1, 3]] | v[v > 0]
m[[True, False, True]] | m[:, argsort(v)] | a.T | m.T @ m | m @ v | v @ m.T | v @ v | m + v | m * m[:, :1] | 1 / (v + 3)
v[:, None] - v | 2 ** v | v ** 2 | -m | m // 0.5 | m % 0.75 | (m > 0) * m | sum(a) | a.sum(axis=1) | mean(a, axis=0)
mean([v, 2 * v], axis=0) | a.mean(axis=-1, keepdims=True) | std(m, axis=1) | norm(m) | norm(m, axis=0) | m.max(axis=0)
m.min() | argmax(m, axis=1) | argmin(v) | stack([v, -v]) | stack([m, m], axis=2) | concatenate([m, m * 2], axis=1)
outer(v, m[:, 0]) | outer(v, v) * 2 - outer(v, v + 1) | a.reshape(4, -1) | solve(s, m) | solve(s, m[:, 0]) | svd(m)[1]
svd(m.T)[1] | (svd(m)[0] * svd(m)[1]) @ svd(m)[2] | (svd(m.T)[0] * svd(m.T)[1]) @ svd(m.T)[2] | where(m > 0, m, v)
clip(m, -0.5, 0.5) | maximum(m, v) | exp(v) | sqrt(abs(m)) | tanh(v) | sign(m) | dot(v, v) | zeros((2, 3)) + ones(3)
-7 // 2 | -7 % 3 | -2 ** 2 | 2 ** -1 | 2 ** 3 ** 2 | 1 < 2 < 2 | not 0 and 0 | 1 and not 1 or 5 | not 1 == 2 | 3 if 0 else 4
(not 1 if 0 else 7) | 1 in [1] and 2 not in [2] | [i * j for i in range(4) if i % 2 for j in range(i, 0, -1)] | round(2.5)
[x + y for x, y in zip([1, 2], [3, 4, 5])] | sorted([3, 1, 2], reverse=True) | len("naïve") | ([1, 2] * 2 + [3])[1:-1]
"""
STATEMENTS = [
    "m[1] = v", "m[:, 2] = 0", "m[-1, -1] = 9", "m[::2, 1::2] *= 2", "m[[2, 0]] = m[[0, 2]]", "m[[0, 0, 1]] += 1",
    "m[:, [3, 1]] -= v[:2]", "m[[0, 1], [1, 2]] = [5, 6]", "m[:] = v", "m[1:] = m[:-1]", "m[0] /= 4", "m[1] *= v",
    "m[:] += 0.5 * outer(m[:, 0], v)", "m[:] -= m[:, :2] @ m[:2]", "m[2] = 2 * m[0] - m[1] / 2", "m[:, v > 0] = 1",
    "m[0] **= 2", "m[...] = -m",
]


def scope():
    names = {name: getattr(np, name) for name in dir(np) if name not in ("round", "bool")}
    names.update(norm=np.linalg.norm, solve=np.linalg.solve, svd=lambda x: np.linalg.svd(x, full_matrices=False))
    exec(SETUP, names)
    return names


def listed(code, value):
    value = np.asarray(value, dtype=float)
    return dict(code=code, shape=value.shape, values=value.ravel().tolist())


def after(statement):
    names = scope()
    exec(statement, names)
    return listed(statement, names["m"])


def rounding():
    """Random floats, and the exact ties and near-ties where rounding goes wrong."""
    random = np.random.default_rng(0)
    bits = random.integers(0, 2**32, 1500, dtype=np.uint32)
    near_half = (bits & 0x807FFFFF) | (random.integers(100, 145, 1500, dtype=np.uint32) << 23)
    bits = np.concatenate([bits[:300], near_half[:600], *[
        (near_half[600:700] & keep) | tie for keep, half in [(0xFFFF0000, 0x8000), (0xFFFFE000, 0x1000)]
        for tie in (half - 1, half, half + 1)]]).astype(np.uint32)
    values = torch.from_numpy(bits.view(np.float32).copy())
    values = torch.cat([values[values.isfinite()], torch.tensor([0.0, -0.0, 65504.0, 65520.0, 2.0**-25, 3.4e38])])
    rounded = {name: (values.to(dtype).view(torch.int16).int() & 0xFFFF).tolist()
               for name, dtype in [("BF16", torch.bfloat16), ("F16", torch.float16)]}
    return dict(bits=values.numpy().view(np.uint32).tolist(), **rounded)


codes = [code.strip() for line in EXPRESSIONS.strip().splitlines() for code in line.split("|")]
(OUT / "numerics.json").write_text(json.dumps(dict(
    setup=SETUP, expressions=[listed(code, eval(code, scope())) for code in codes],
    statements=[after(statement) for statement in STATEMENTS], rounding=rounding())) + "\n")

(OUT / "npy").mkdir(exist_ok=True)
sample = np.arange(6).reshape(2, 3)
for name, array in dict(f4=sample.astype("<f4"), f8_big=sample.astype(">f8"), f2=sample.astype("<f2"), i8=sample,
                        fortran=np.asfortranarray(sample.astype("<f4")), complex=sample.astype(complex),
                        mask=sample > 2, large=sample + 2**40).items():
    np.save(OUT / "npy" / f"{name}.npy", array)
