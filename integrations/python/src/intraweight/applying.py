"""A patch on a transformers model in memory. It needs no host."""

import json
import os
import weakref
from pathlib import Path
from typing import Any

from .host import UserError
from .results import PLAIN_FORMATS, Patch, metadata_of

# The patches that each model has on it, the latest last.
_applied: weakref.WeakKeyDictionary = weakref.WeakKeyDictionary()


class Applied:
    """Holds the values that a patch replaced. Leaving its `with` block undoes it."""

    def __init__(self, stack: list["Applied"], replaced: list[tuple[Any, Any, Any]]):
        self._stack, self._replaced = stack, replaced
        stack.append(self)

    def undo(self) -> None:
        """Puts back the very bits that were there."""
        if self not in self._stack:
            return
        if self is not self._stack[-1]:
            raise UserError("A later patch is still applied, and would bring this one back. Undo the later one first.")
        for find, where, values in reversed(self._replaced):
            _write(find(), where, values)
        self._stack.pop()
        self._replaced = []

    def __enter__(self) -> "Applied":
        return self

    def __exit__(self, *_: object) -> None:
        self.undo()


def _write(tensor: Any, where: Any, values: Any) -> None:
    tensor.detach()[where] = values.to(tensor.device, tensor.dtype)


def _check_identity(model: Any, model_id: str, revision: str) -> None:
    """Only a model that came from the Hub says which it is, and only some versions of transformers keep its commit."""
    name, commit = model.config.name_or_path, getattr(model.config, "_commit_hash", None)
    if not name or os.path.exists(name):
        return
    # The oldest models, such as gpt2, also answer to their names without an owner.
    if name.lower() not in (model_id.lower(), model_id.lower().rpartition("/")[2]) or commit not in (None, revision):
        source = "from the folder that it was made on" if model_id == "local" else f"with revision={revision!r}"
        raise UserError(f"The patch is for {model_id}@{revision}, and the model is {name}. Load the patch's model {source}.")


def _names_for(model: Any, tensors: dict[str, Any], name: str) -> list[str]:
    """The model's names for a checkpoint's tensor. A tied one has two, in case they have come apart in memory."""
    named = {id(module): f"{path}.weight" for path, module in model.named_modules()}
    embedding, output = (named.get(id(one)) for one in (model.get_input_embeddings(), model.get_output_embeddings()))
    is_output = name in ("lm_head.weight", "embed_out.weight")
    found = output if is_output else name if name in tensors else name.removeprefix(f"{model.base_model_prefix}.")
    if found in (embedding, output) and getattr(model.config, "tie_word_embeddings", False):
        return [one for one in (embedding, output) if one]
    if found not in tensors:
        raise UserError(f"The model has no tensor {name}; expected the one that the patch is for, as a causal LM.")
    return [found]


def apply(model: Any, patch: Patch | str | os.PathLike) -> Applied:
    """Writes a patch's values into a transformers model, in place. If any tensor doesn't fit, none is changed."""
    import torch
    from safetensors.torch import load

    data = patch.bytes if isinstance(patch, Patch) else Path(patch).read_bytes()
    metadata = metadata_of(data)
    if metadata.get("format") not in PLAIN_FORMATS:
        raise UserError(
            f"{patch} has the format {metadata.get('format')!r}; expected a plain patch. "
            "Read a compact one with Model.read_patch, or run `intraweight patch expand`."
        )
    _check_identity(model, metadata["model_id"], metadata["revision"])
    stored, tensors = load(data), model.state_dict(keep_vars=True)
    sparse = json.loads(metadata.get("sparse", "[]"))
    entries = [(one["name"], stored.pop(one["indices"]), stored.pop(one["values"])) for one in sparse]

    writes = []
    for name, indices, values in entries + [(name, None, values) for name, values in stored.items()]:
        for own in _names_for(model, tensors, name):
            tensor = tensors[own]
            if tensor.is_meta or not tensor.is_floating_point() or tensor.element_size() < 2:
                raise UserError(f"{own} is quantised or offloaded; expected plain weights. Export the patch instead.")
            if tensor.shape != values.shape if indices is None else int(indices.max()) >= tensor.numel():
                raise UserError(f"{own} has the shape {list(tensor.shape)}, which the patch doesn't fit. Load its own model.")
            writes.append((own, ... if indices is None else torch.unravel_index(indices, tensor.shape), values))

    # Moving a model to another device replaces some of its tensors, so an undo looks each up again.
    alive = weakref.ref(model)

    def finder(name: str) -> Any:
        path, _, leaf = name.rpartition(".")
        return lambda: getattr(alive().get_submodule(path), leaf)

    replaced = [(finder(own), where, tensors[own].detach()[where].to("cpu", copy=True)) for own, where, _ in writes]
    applied = Applied(_applied.setdefault(model, []), replaced)
    for own, where, values in writes:
        _write(tensors[own], where, values)
    return applied
