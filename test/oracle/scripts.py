"""Records what Python and NumPy make of everyday idioms and of seeded random scripts.

Usage: scripts.py [COUNT [SEED [OUT]]]. `embed` is a small FP32 matrix, and a script leaves any other result in `R`.
"""

import builtins
import json
import random
import sys
import warnings
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
COUNT, SEED, OUT = (sys.argv[1:] + ["250", "0", HERE.parent / "fixtures" / "scripts.json"][len(sys.argv) - 1:])
# Multiples of 1/64, all different, so that no order hangs on a tie and FP32 and FP64 agree exactly.
EMBED = ((np.arange(72) * 29 % 73 - 36) / 16 + 1 / 64).reshape(12, 6).astype(np.float32)
warnings.simplefilter("ignore")


def either(name):
    """Python's function of this name, or NumPy's where the call names an axis."""
    return lambda *args, **named: getattr(np if "axis" in named else builtins, name)(*args, **named)


NAMES = {name: getattr(np, name) for name in dir(np) if name not in dir(builtins)}
NAMES.update({name: either(name) for name in ["sum", "min", "max"]}, norm=np.linalg.norm)


def run(code):
    names = dict(NAMES, embed=EMBED.copy())
    exec(code, names)
    return names


def plain(code, value):
    """An expression for the value as lists of plain values, that is valid on both sides."""
    if isinstance(value, np.ndarray) and value.ndim > 0:
        return f"[list({code}.shape), {code}.flatten().tolist()]"
    if isinstance(value, (np.generic, np.ndarray)):
        return f"{code}.item()"
    if isinstance(value, dict):
        return plain(f"list({code}.items())", list(value.items()))
    if isinstance(value, (list, tuple)):
        return f"[{', '.join([f'len({code})'] + [plain(f'{code}[{i}]', item) for i, item in enumerate(value)])}]"
    return code


def record(code):
    try:
        names = run(code)
    except Exception as error:
        return dict(code=code, raises=type(error).__name__)
    changed = {int(i): float(names["embed"].flat[i]) for i in np.flatnonzero(names["embed"] != EMBED)}
    if "R" not in names:
        return dict(code=code, changed=changed)
    shown = plain("R", names["R"])
    return dict(code=code, changed=changed, shown=shown, text=json.dumps(eval(shown, names), ensure_ascii=False))


class Writer:
    """Writes a script a statement at a time, keeping those that NumPy accepts."""

    START = "a = arange(24).reshape(2, 3, 4) * 7 % 25 - 9\nb = embed[2:5, :4].copy()\nc = b[0] > 0"

    def __init__(self, seed):
        self.random, self.code = random.Random(seed), self.START
        self.pick = lambda *options: self.random.choice(options)

    def value(self, code):
        return np.asarray(eval(code, self.names))

    def number(self):
        return self.pick("0", "1", "2", "-1", "3", "0.5", "-0.25", "2.0", "True")

    def entry(self, length):
        pick = self.pick
        at = lambda: self.random.randrange(-length, length)
        bound = lambda: pick("", "", at(), length + 2)
        return pick(
            lambda: str(at()), lambda: str(at()), lambda: ":", lambda: f"{bound()}:{bound()}",
            lambda: f"{bound()}:{bound()}:{pick(2, -1, -2)}", lambda: str([at() for _ in range(pick(1, 2, 2))]),
            lambda: f"array([[{at()}], [{at()}]])", lambda: f"arange({length}) % {pick(2, 3)} == 0",
            lambda: pick("None", "..."))()

    def indexed(self, code):
        shape = self.value(code).shape
        assert shape
        if self.random.random() < 0.15:
            return f"{code}[{code} {self.pick('<', '>')} {self.number()}]"
        return f"{code}[{', '.join(self.entry(length) for length in shape[:self.random.randint(1, len(shape))])}]"

    def place(self, root):
        for _ in range(self.pick(0, 0, 1, 2)):
            forms = [".T", "[1:]", "[::-1]", "[0]", "[..., 1:]", ".transpose()", "[:, None]"]
            assert self.value(root).ndim > 0
            root += self.pick(*forms, *([] if root.startswith("embed") else [".squeeze()", ".swapaxes(0, -1)"]))
        return root

    def expression(self, depth=2):
        pick = self.pick
        if depth == 0:
            return self.place(pick(*"abc", "embed[:3, :4]", *(["d"] if "d" in self.names else [])))
        x, other = self.expression(depth - 1), lambda: pick(self.number, lambda: self.expression(depth - 1))()
        assert self.value(x).ndim > 0
        axis = pick("", "axis=0", "axis=-1", "1", "axis=0, keepdims=True")
        return pick(
            lambda: self.indexed(x), lambda: self.indexed(x),
            lambda: f"({x} {pick('+', '-', '*', '*', '//', '%')} {other()})",
            lambda: f"({other()} {pick('+', '-', '*', '@')} {x})",
            lambda: f"({x} {pick('<', '>=', '==', '!=')} {other()})",
            lambda: f"(({x} > 0) {pick(*'&|^*+')} ({other()} < 2))",
            lambda: f"({pick(*'-~+')}{x})", lambda: pick(f"({x} / 4)", f"({x} ** 2)"),
            lambda: f"{x}.{pick('sum', 'max', 'min', 'any', 'all', 'argmax', 'argmin', 'cumsum')}({axis})",
            lambda: f"{x}.{pick('flatten()', 'copy()', 'reshape(-1, 2)', 'round()', 'clip(-1, 2)', 'ravel()')}",
            lambda: f"{x}.astype({pick('int', 'bool', 'float')})",
            lambda: f"{pick('abs', 'sort', 'zeros_like', 'unique', 'floor', 'flatnonzero', 'array', 'diag')}({x})",
            lambda: f"{pick('maximum', 'minimum', 'dot', 'logical_or', 'isin')}({x}, {other()})",
            lambda: f"where({x} > 0, {other()}, {other()})", lambda: f"where({x})[{pick(0, -1)}]",
            lambda: f"{pick('stack', 'concatenate', 'vstack', 'hstack', 'sum', 'array')}([{x}, {self.expression(depth - 1)}])")()

    def statement(self):
        pick = self.pick
        place = self.place(pick(*"abc", "embed", "embed", *(["d", "d"] if "d" in self.names else [])))
        sign = pick("=", "=", "=", "+=", "-=", "*=", "*=", "/=", "&=", "|=")
        given = pick(self.number, self.number, lambda: self.expression(1))() if sign != "/=" else "4"
        return pick(
            lambda: f"{self.indexed(place)} {sign} {given}", lambda: f"{self.indexed(place)} {sign} {given}",
            lambda: f"{(target := self.indexed(place))} {pick('=', '+=', '*=')} 2 * {target}[::-1]",
            lambda: f"d = {self.indexed(self.place(pick(*'abc')))}", lambda: f"d = {pick(*'ab')}.reshape(-1, 2)",
            lambda: f"d = array({self.expression()})", lambda: f"{pick(*'abcd')} {pick('+=', '*=')} {given}",
            lambda: f"for row in {self.place(pick(*'abd'))}:\n    row {pick('+=', '*=', '[0] =')} {self.number()}")()

    def add(self, write):
        self.names = run(self.code)
        while True:
            try:
                code = f"{self.code}\n{write()}"
                with np.errstate(all="raise"):
                    names = run(code)
                kept = [np.asarray(value) for value in names.get("R", [])] + [names[key] for key in [*"abcd", "embed"] if key in names]
                # Small values stay exact in FP32. An array of no dimensions is a plain number in a script.
                if all(x.size < 80 and np.all(np.abs(x * 1.0) < 200) for x in kept) and np.ndim(names.get("d", [0])):
                    self.code = code
                    return
            except Exception:
                pass

    def script(self):
        for _ in range(self.random.randint(1, 4)):
            self.add(self.statement)
        self.add(lambda: f"R = [{self.expression()}, {self.pick(*'abc', 'a, b')}{', d' * ('d' in self.names)}]")
        return self.code


idioms = [line.replace("\\n", "\n") for line in (HERE / "idioms.txt").read_text().splitlines()[1:]]
scripts = [Writer(f"{SEED} {i}").script() for i in range(int(COUNT))]
rows = lambda codes: "[\n" + ",\n".join(json.dumps(record(code), separators=(",", ":")) for code in codes) + "\n]"
Path(OUT).write_text(f'{{"embed":{json.dumps(EMBED.tolist())},\n"idioms":{rows(idioms)},\n"random":{rows(scripts)}}}\n')
