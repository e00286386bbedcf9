"""What torch computes under interventions, and its autograd: gradients.py JOB.json FOLDER writes a file for each case."""

import json
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file
from sites import hook_sites, layers_of, load

F = torch.nn.functional
dropout = F.dropout


def array(given):
    return torch.tensor(given["data"], dtype=torch.float32).reshape(given["shape"])


class Run:
    """A model with a hook at every site."""

    def __init__(self, folder, case):
        self.model = model = load(folder)
        self.changes, self.sites, self.factors, self.layer = [], {}, [], 0
        self.heads = case["heads"]
        scalars = {name: one.requires_grad_() for name, one in model.named_buffers() if name.endswith("layer_scalar")}
        self.weights = {**dict(model.named_parameters()), **scalars}
        self.base = model(torch.tensor([case["tokens"]])).logits[0].detach()
        with torch.no_grad():
            for name, start, stop, factor in case["edits"]:
                model.get_parameter(name)[start:stop] *= factor
        for one in case["interventions"]:
            self.adapt(one) if "tensor" in one else self.changes.append(one)

        for i, layer in enumerate(layers_of(model)):
            layer.register_forward_pre_hook(lambda *_, i=i: setattr(self, "layer", i))
            if i == 0:
                layer.register_forward_pre_hook(lambda _, x: (self.at("embedding", x[0]), *x[1:]))
            hook_sites(layer, self.at)

    def adapt(self, one):
        left, right = array(one["left"]).requires_grad_(), array(one["right"]).requires_grad_()
        self.factors.append((left, right))
        module = self.model.get_submodule(one["tensor"].removesuffix(".weight"))
        change = (lambda: right.T @ left) if isinstance(module, torch.nn.Linear) else (lambda: left.T @ right)
        module.register_forward_hook(lambda _, x, y: y + x[0] @ change())

    def at(self, site, x):
        """x is [1, tokens, width], or for a pattern [1, heads, tokens, keys]."""
        for change in self.changes:
            if (change["site"], change["layer"]) != (site, self.layer):
                continue
            x, values, head = x.clone(), array(change["values"]), change.get("head")
            rows = [at for at in change.get("positions", range(x.shape[-2])) if at < x.shape[-2]]
            if site == "pattern":
                place = (0, slice(None) if head is None else slice(head, head + 1))
                part, index = x[place], (slice(None), rows)
            else:
                width = x.shape[-1] // self.heads[self.layer]
                part, index = x[0], (rows, slice(None) if head is None else slice(head * width, (head + 1) * width))
            old = part[index]
            part[index] = dict(set=values.expand_as(old), add=old + values, scale=old * values)[change["action"]]
            x = x.tril() if site == "pattern" else x
        x = x * 1
        x.retain_grad()
        self.sites[f"{self.layer}.{site}"] = x
        return x

    def logits(self, tokens):
        # Eager attention passes its weights through dropout, and nothing else there has four dimensions.
        F.dropout = lambda x, *args, **kwargs: self.at("pattern", x) if x.ndim == 4 else x
        try:
            return self.model(torch.tensor([tokens]), use_cache=False).logits[0]
        finally:
            F.dropout = dropout


def value_of(term, logits, base):
    row = logits[term["position"]]
    if term["kind"] == "logit":
        return row[term["token"]] - row[term["rival"]]
    if term["kind"] == "logprob":
        return row.log_softmax(-1)[term["token"]]
    return F.kl_div(row.log_softmax(-1), base[term["position"]].log_softmax(-1), log_target=True, reduction="sum")


for number, case in enumerate(json.loads(Path(sys.argv[1]).read_text())):
    run = Run(case["folder"], case)
    logits = run.logits(case["tokens"])
    values = [value_of(term, logits, run.base) for term in case["terms"]]
    sum(term.get("weight", 1) * value for term, value in zip(case["terms"], values)).backward()
    found = dict(logits=logits, values=torch.stack(values))
    for key, site in run.sites.items():
        found[key] = site[0]
        found[f"gradient of {key}"] = site.grad[0].tril() if key.endswith("pattern") else site.grad[0]
    found.update({name: weight.grad for name, weight in run.weights.items() if weight.grad is not None})
    for i, (left, right) in enumerate(run.factors):
        found.update({f"left {i}": left.grad, f"right {i}": right.grad})
    tokens = list(case["tokens"])
    for _ in range(case.get("new_tokens", 0)):
        tokens.append(int(run.logits(tokens)[-1].argmax()))
    found["answer"] = torch.tensor(tokens[len(case["tokens"]):], dtype=torch.float32)
    save_file({key: value.detach().clone().contiguous() for key, value in found.items()}, Path(sys.argv[2]) / f"{number}.safetensors")
