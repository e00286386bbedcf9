"""The calls. Each is one of the host's routes, and takes that route's other fields as keywords."""

import base64
import io
import json
import os
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from .host import Host, HostError, Json, UnknownPatch, UserError, launch
from .results import Damage, Exported, Generated, Grade, Patch, Result, Run, Solved, Trace


def _encoded(value: Any) -> str:
    if isinstance(value, str):
        value = value.encode()
    elif isinstance(value, Patch):
        value = value.bytes
    elif not isinstance(value, bytes):
        # NumPy can't read a torch tensor that is on a GPU, has a gradient or is BF16.
        array = value.detach().float().cpu() if hasattr(value, "detach") else value
        np.save(file := io.BytesIO(), np.asarray(array, dtype=np.float32, order="C"))
        value = file.getvalue()
    return base64.b64encode(value).decode()


class Model:
    """A host's model. It never changes: an edit is a `Patch`, which the other calls take."""

    def __init__(self, host: Host):
        self._host = host
        self.info = Result(json.loads(host.fetch("GET", "/model")))

    def run(self, script: str, *, inputs: Mapping[str, Any] | None = None, patch: Patch | None = None) -> Run:
        """Runs a script. It can `load` the `inputs` by their names, and `arrays` has the `.npy` files that it saves."""
        files = {name: _encoded(value) for name, value in (inputs or {}).items()}
        result = self._call("run", patch, script=script, inputs=files)
        for warning in result["warnings"]:
            warnings.warn(f"line {warning['line']}: {warning['message']}", stacklevel=2)
        saved = {name: base64.b64decode(content) for name, content in result["files"].items()}
        arrays = {name[:-4]: np.load(io.BytesIO(data)) for name, data in saved.items() if name.lower().endswith(".npy")}
        return Run(result, files=saved, arrays=arrays, patch=self._fetched(result["patch"]))

    def generate(self, prompts: str | Sequence, *, patch: Patch | None = None, **options: Any) -> Generated:
        """Answers prompts or conversations. `texts` has the answers alone."""
        result = self._call("generate", patch, prompts=prompts, **options)
        return Generated(result, texts=[one["text"] for one in result["generations"]])

    def trace(self, pairs: Json | Sequence[Json], *, patch: Patch | None = None, **options: Any) -> Trace:
        """Finds the parts that an answer depends on. `effects` is an array, by layer and column."""
        result = self._call("trace", patch, pairs=pairs, **options)
        return Trace(result, effects=np.array(result["effects"], dtype=float), exact=np.array(result["exact"]))

    def solve(self, examples: Json | Sequence[Json], *, patch: Patch | None = None, **options: Any) -> Solved:
        """Searches for the weights that give each example's `prompt` its `answer`."""
        result = self._call("solve", patch, examples=examples, **options)
        for warning in result["warnings"]:
            warnings.warn(warning, stacklevel=2)
        return Solved(result, patch=self._fetched(result["patch"]))

    def damage(self, patch: Patch, **options: Any) -> Damage:
        """Finds what else a patch changes."""
        return Damage(self._call("damage", patch, **options))

    def grade(self, patch: Patch, task: Json) -> Grade:
        """Gives the official grade on `{"family": …, "seed": …}`, or on `{"targets": …, "controls": …}`."""
        return Grade(self._call("grade", patch, task=task))

    def export(self, patch: Patch, folder: str | os.PathLike, kind: str = "checkpoint", **options: Any) -> Exported:
        """Writes a new folder on this machine, whole or not at all. `kind` is the route's `as`."""
        out = Path(folder).resolve()
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise UserError(f"{out} exists and is not an empty folder, so it was left alone. Choose another name.")
        out.parent.mkdir(parents=True, exist_ok=True)
        result = self._call("export", patch, **{"as": kind}, **options)
        route = f"/model/exports/{result.pop('id')}"
        try:
            with tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}.") as temporary:
                partial = Path(temporary, "export")
                for name in result["files"]:
                    self._download(f"{route}/{quote(name, safe='')}", partial, name)
                if out.exists():
                    out.rmdir()
                partial.rename(out)
        finally:
            self._host.fetch("DELETE", route)
        for warning in result.get("warnings", []):
            warnings.warn(warning, stacklevel=2)
        return Exported(result, out=str(out), notes=[note.replace(result["out"], str(out)) for note in result["notes"]])

    def read_patch(self, file: str | os.PathLike | bytes) -> Patch:
        """Reads a plain or a compact patch, and checks that it is for this model."""
        return self._fetched(self._send(file if isinstance(file, bytes) else Path(file).read_bytes()))

    def close(self) -> None:
        """Stops a host that `start` launched. One that was joined goes on."""
        self._host.close()

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Model {self.info.model_id}: {self.info.architecture}, {self.info.layers} layers, at {self._host.url}>"

    def _call(self, name: str, patch: Patch | None, /, **fields: Any) -> Json:
        if not isinstance(patch, Patch | None):
            raise UserError(f"Found a {type(patch).__name__}; expected a result's .patch, or one from read_patch.")
        fields["patch"] = patch and patch.sha256
        try:
            return self._host.call(name, fields)
        except UnknownPatch:
            self._send(patch.bytes)
            return self._host.call(name, fields)

    def _send(self, data: bytes) -> Json:
        return json.loads(self._host.fetch("POST", "/model/patches", content=data))

    def _fetched(self, summary: Json) -> Patch:
        return Patch(summary, self._host.fetch("GET", f"/model/patches/{summary['sha256']}"))

    def _download(self, route: str, folder: Path, name: str) -> None:
        path = (folder / name).resolve()
        if not path.is_relative_to(folder):
            raise HostError(f"The host named a file {name!r}; expected one inside the export.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._host.request("GET", route) as response, path.open("wb") as file:
            file.writelines(response.iter_bytes())


def start(
    model: str | os.PathLike | None = None,
    *,
    workspace: str | os.PathLike | None = None,
    device: str | None = None,
    low_memory: bool = False,
    command: Sequence[str] | None = None,
    progress: bool = True,
) -> Model:
    """Launches a host for a Hub id or a folder. It stops when the model is closed, or when Python ends."""
    given = {"model": model, "workspace": workspace, "device": device}
    flags = [f"--{name}={os.fspath(value)}" for name, value in given.items() if value is not None]
    return Model(launch([*flags, *["--low-memory"] * low_memory], command, progress))


def connect(url: str | None = None, token: str | None = None, *, progress: bool = True) -> Model:
    """Joins `intraweight serve`, by default at INTRAWEIGHT_URL and with IWIBENCH_ADMIN_TOKEN."""
    token = token or os.environ.get("IWIBENCH_ADMIN_TOKEN")
    if not token:
        raise UserError("There is no token; expected the one that `intraweight serve` printed. Set IWIBENCH_ADMIN_TOKEN.")
    return Model(Host(url or os.environ.get("INTRAWEIGHT_URL") or "http://127.0.0.1:8768", token, progress))
