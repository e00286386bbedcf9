"""Tracing with torch's hooks, one whole run for each cell: tracing.py JOB.json prints a grid for each case, as JSON."""

import json
import sys
from contextlib import contextmanager
from pathlib import Path

import torch
import transformers

torch.set_grad_enabled(False)


def load(folder, edits=()):
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, attn_implementation="eager")
    for name, factor in edits:
        model.get_parameter(name).mul_(factor)
    return model


def layers_of(model):
    return model.transformer.h if hasattr(model, "transformer") else model.get_decoder().layers


def part(layer, *names):
    return layer.get_submodule(next(name for name in names if name in dict(layer.named_modules())))


@contextmanager
def hooked(model, site, layers, change):
    """change(layer, x) may write into x, which is [tokens, width]."""
    def attach(i):
        layer = layers_of(model)[i]
        if site in ("heads", "neurons"):
            module = part(layer, "self_attn.o_proj", "attn.c_proj") if site == "heads" else part(layer, "mlp.down_proj", "mlp.c_proj")
            return module.register_forward_pre_hook(lambda _, x: change(i, x[0][0]))
        module = dict(residual=layer, attention=part(layer, "self_attn", "attn"), mlp=layer.mlp)[site]
        return module.register_forward_hook(lambda _, __, y: change(i, (y[0] if isinstance(y, tuple) else y)[0]))

    handles = [attach(i) for i in layers]
    yield
    for handle in handles:
        handle.remove()


def metric(model, prompt, pair, noise=None):
    answer = pair["answer"]
    inputs = model.get_input_embeddings()(torch.tensor([prompt + answer[:-1]]))
    if noise:
        inputs[0, pair["blurred"]] += torch.tensor(noise).reshape(len(pair["blurred"]), -1)
    logits = model(inputs_embeds=inputs, use_cache=False).logits[0, len(prompt) - 1:]
    if pair.get("versus"):
        return float(logits[0, answer[0]] - logits[0, pair["versus"][0]])
    return float(logits.log_softmax(-1)[range(len(answer)), answer].sum())


def activations(model, site, prompt, pair):
    found = {}
    with hooked(model, site, range(len(layers_of(model))), lambda i, x: found.update({i: x.clone()})):
        value = metric(model, prompt, pair)
    return found, value


def trace(case):
    site, method, window = case["over"], case["method"], case.get("window", 1)
    clean_model = load(case["folder"], case.get("edits", ()))
    model = load(case["folder"]) if case.get("between") else clean_model
    count, heads = len(layers_of(model)), model.config.get_text_config().num_attention_heads
    if method == "mean":
        runs = [activations(model, site, pair[side], pair)[0] for pair in case["pairs"] for side in ("clean", "corrupt")]
        means = {i: torch.cat([run[i][1:] for run in runs]).mean(0) for i in range(count)}

    cleans, owns, grids = [], [], []
    for pair in case["pairs"]:
        donor, clean = activations(clean_model, site, pair["clean"], pair)
        prompt = pair["corrupt" if method == "patch" else "clean"]
        width = donor[0].shape[-1] // heads if site == "heads" else 1
        for noise in pair.get("noises") or [None]:
            own = metric(model, prompt, pair, noise)

            def effect(layer, column):
                is_position = method == "patch" and site not in ("heads", "neurons")
                rows = column if is_position else slice(int(method == "mean"), None)
                units = slice(column * width, (column + 1) * width) if site in ("heads", "neurons") else slice(None)

                def change(i, x):
                    x[rows, units] = 0 if method == "zero" else means[i][units] if method == "mean" else donor[i][rows, units]

                around = [i for i in range(layer - window // 2, layer - window // 2 + window) if 0 <= i < count]
                with hooked(model, site, around, change):
                    return metric(model, prompt, pair, noise) - own

            cleans.append(clean)
            owns.append(own)
            grids.append([effect(*cell) for cell in case["cells"]])
    return dict(clean=sum(cleans) / len(cleans), own=sum(owns) / len(owns), effects=torch.tensor(grids).mean(0).tolist())


print(json.dumps([trace(case) for case in json.loads(Path(sys.argv[1]).read_text())]))
