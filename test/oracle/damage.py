"""Prints the drift and both perplexities of a text, for a checkpoint and its patched export."""
import json
import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

base, patched, path = sys.argv[1:]
with open(path, encoding="utf-8") as file:
    ids = AutoTokenizer.from_pretrained(base)(file.read(), return_tensors="pt").input_ids
with torch.no_grad():
    p, q = (AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)(ids, labels=ids) for name in (base, patched))
logs = [output.logits[0].double().log_softmax(-1) for output in (p, q)]
each = torch.nn.functional.kl_div(logs[1], logs[0], log_target=True, reduction="none").sum(-1)
print(json.dumps({"drift": each.mean().item(), "worst": each.max().item(), "base": p.loss.exp().item(), "patched": q.loss.exp().item()}))
