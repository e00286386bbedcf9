"""What the calls give, and how a notebook shows it. Text from a model is always escaped."""

import base64
import json
import os
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import Any

from .host import Json, UserError

PLAIN_FORMATS = ("iwibench.replacements.v1", "intraweight.replacements.v1")
COMPACT_FORMAT = "intraweight.compact.v1"

# A table shows at most so many rows. The result has them all.
SHOWN = 30


def _cell(value: Any) -> str:
    text = f"{value:.4g}" if isinstance(value, float) else "" if value is None else str(value)
    return f'<td style="text-align:left;vertical-align:top;white-space:pre-wrap">{escape(text)}</td>'


def _text(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def _table(head: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    rows = list(rows)
    headings = "".join(f'<th style="text-align:left">{escape(name)}</th>' for name in head)
    body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows[:SHOWN])
    more = _text(f"And {len(rows) - SHOWN:,} more.") if len(rows) > SHOWN else ""
    # Jupyter would read the text between two dollar signs as mathematics.
    return f'<table class="tex2jax_ignore mathjax_ignore"><tr>{headings}</tr>{body}</table>{more}' if rows else ""


def _image(svg: str, title: str) -> str:
    return f'<p><img alt="{escape(title)}" src="data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"></p>'


def metadata_of(data: bytes) -> dict[str, str]:
    """That of a safetensors file, or nothing if it isn't one."""
    try:
        return json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")]).get("__metadata__", {})
    except (ValueError, AttributeError):
        return {}


class Result(dict):
    """A route's reply, whose fields are also attributes. `items` is a dict's own, so ask for that field by key."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"There is no field {name!r}; expected one of {', '.join(self)}.") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __repr__(self) -> str:
        numbers = (f"{key}={value:.4g}" for key, value in self.items() if isinstance(value, (int, float)))
        return f"<{type(self).__name__} {' '.join(numbers)} with {', '.join(self)}>".replace("  ", " ")


class Patch:
    """An edit: the bytes of a plain patch file, and what they change."""

    def __init__(self, summary: Json, data: bytes):
        self.bytes = data
        self.model_id: str = summary["model_id"]
        self.revision: str = summary["revision"]
        self.sha256: str = summary["sha256"]
        self.changed_parameters: int = summary["changed_parameters"]
        self.l2: float = summary["l2"]
        self.linf: float = summary["linf"]
        self.tensors: dict[str, int] = {tensor["name"]: tensor["changed"] for tensor in summary["tensors"]}

    def save(self, file: str | os.PathLike) -> None:
        """It replaces an existing file only if that is a patch."""
        path = Path(file)
        if path.exists() and metadata_of(path.read_bytes()).get("format") not in (*PLAIN_FORMATS, COMPACT_FORMAT):
            raise UserError(f"{path} exists and is not a patch file, so it was left alone. Choose another name.")
        partial = path.with_name(f".{path.name}.{os.getpid()}")
        partial.write_bytes(self.bytes)
        partial.replace(path)

    def __repr__(self) -> str:
        return f"<Patch {self.sha256[:12]} of {self.model_id}: {self.changed_parameters:,} values, L2 {self.l2:.4g}>"

    def _repr_html_(self) -> str:
        title = f"Patch {self.sha256[:12]} of {self.model_id}, L2 {self.l2:.4g}"
        return _text(title) + _table(["Tensor", "Values changed"], ((name, f"{n:,}") for name, n in self.tensors.items()))


class Run(Result):
    def _repr_html_(self) -> str:
        figures = [
            _text(figure["table"]["title"]) + _table(figure["table"].get("head", []), figure["table"]["rows"])
            if figure["kind"] == "table"
            else _image(figure["svg"], figure[figure["kind"]]["title"])
            for figure in self.figures
        ]
        saved = _text(f"It saved {', '.join(self.files)}.") if self.files else ""
        patch = self.patch._repr_html_() if self.patch.changed_parameters else ""
        return "".join(figures) + saved + patch or _text("The script changed no weights.")


class Generated(Result):
    def _repr_html_(self) -> str:
        return _table(["Prompt", "Answer"], ((one["prompt"], one["text"]) for one in self.generations))


class Trace(Result):
    def _repr_html_(self) -> str:
        contrast = "" if self.corrupt is None else f", and {self.corrupt:.3g} in the corrupt one"
        runs = f"The {self.metric} is {self.clean:.3g} in the clean run{contrast}."
        return _image(self.svg, "Effects by layer") + "".join(map(_text, [runs, *self.notes]))


class Solved(Result):
    def _repr_html_(self) -> str:
        rows = ((one["prompt"], one["before"], one["after"]) for one in self.answers)
        return f"<pre>{escape(self.statement)}</pre>" + _table(["Prompt", "Before", "After"], rows) + self.patch._repr_html_()


class Damage(Result):
    def _repr_html_(self) -> str:
        answers = f"{len(self.changed)} of {self.asked} answers changed."
        rows = ((one["prompt"], one["base"], one["patched"]) for one in self.changed)
        reading = _text(f"Damage: {self.level}, with a drift of {self.drift:.2g} nats a token. {answers}")
        return reading + _table(["Prompt", "Base", "Patched"], rows)


class Grade(Result):
    def _repr_html_(self) -> str:
        metrics, made = self.metrics, self.provenance
        flipped = (
            ("Fixed" if one["edited"]["success"] else "Broken", one["prompt"], one["base"]["text"], one["edited"]["text"])
            for one in self["items"]
            if one["base"]["success"] != one["edited"]["success"]
        )
        return (
            _text(
                f"Reward {self.reward:.3f} = gain {metrics['gain']:.3f} × retention {metrics['control_retention']:.3f}. "
                f"The drift is {metrics['drift']:.2g} nats a token."
            )
            + _table(["", "Prompt", "Base", "Patched"], flipped)
            + _text(f"Graded by {made['scorer_version']} on {made['item_set']}, as an {made['mode']} patch.")
        )


class Exported(Result):
    def _repr_html_(self) -> str:
        return "".join(map(_text, self.notes))
