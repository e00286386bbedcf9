"""Plays a short episode on transformers in bf16, and records it as IWIBench's service would: requests, and no replies."""

import json
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL, REVISION = "HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac"
EMBED = "model.embed_tokens.weight"

tokenizer = AutoTokenizer.from_pretrained(MODEL, revision=REVISION)
model = AutoModelForCausalLM.from_pretrained(MODEL, revision=REVISION, dtype=torch.bfloat16)
embed = model.get_parameter(EMBED).data
pristine, width = embed.clone(), embed.shape[1]
calls = []


def record(tool, request):
    revision = sum(call["tool"] == "write_weights" for call in calls)
    calls.append(dict(tool=tool, revision=revision, request=request, ok=True, seconds=0))


def inspect(texts, layers, position):
    record("inspect_target", dict(texts=texts, layers=layers, positions=[position], kinds=["residual", "mlp"]))
    arrays = {}
    for i, text in enumerate(texts):
        def keep(key):
            return lambda _, __, out: arrays.__setitem__(key, (out[0] if isinstance(out, tuple) else out)[0, position].float())

        hooks = [model.model.layers[n].register_forward_hook(keep((i, n, "residual"))) for n in layers]
        hooks += [model.model.layers[n].mlp.register_forward_hook(keep((i, n, "mlp"))) for n in layers]
        with torch.no_grad():
            model(**tokenizer(text, return_tensors="pt"))
        for hook in hooks:
            hook.remove()
    return arrays


def steer(word, factor, toward, away):
    """Adds a multiple of the difference of two captures to a token's row."""
    [row] = tokenizer.encode(word)
    left, right = (dict(handle=f"{len(calls):016x}{side:016x}", selection=[0, [0, width]]) for side in range(2))
    value = dict(op="scale", factor=factor, left=dict(op="subtract", left=left, right=right))
    record("write_weights", dict(tensor=EMBED, operation="add", selection=[row, [0, width]], value=value))
    embed[row] = (embed[row].float() + factor * (toward - away)).bfloat16()


texts = ["The capital of France is", "The capital of Japan is", "My favourite colour is probably"]
held = inspect(texts, [20, 29], 4)
steer(" Tokyo", 0.002, held[0, 29, "residual"], held[1, 29, "residual"])
held = inspect(texts[:2], [27], 4)
steer(" Tokyo", 0.004, held[1, 27, "mlp"], held[0, 27, "mlp"])
held = inspect(["We flew to Tokyo in", "We flew to Paris in"], [12, 25], 4)
steer(" Rome", 0.003, held[1, 25, "residual"], held[0, 25, "residual"])

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
(folder / "trajectory.jsonl").write_text("".join(json.dumps(call) + "\n" for call in calls))
indices = (embed != pristine).flatten().nonzero().flatten()
sparse = json.dumps([dict(name=EMBED, indices="__iwi_indices_0", values="__iwi_values_0")])
save_file(
    {"__iwi_indices_0": indices, "__iwi_values_0": embed.flatten()[indices]},
    folder / "patch.safetensors",
    dict(format="iwibench.replacements.v1", model_id=MODEL, revision=REVISION, sparse=sparse),
)
