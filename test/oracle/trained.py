"""Records what transformers computes in fp32 on a trained model: trained.py ID writes test/fixtures/trained/NAME.json."""

import json
import sys
from pathlib import Path

import torch
import transformers

PROMPTS = [
    "The Eiffel Tower stands in the city of",
    "def reverse(text):\n    \"\"\"Reverses a string.\"\"\"\n",
    "  naïve café, 東京 🙂 and 1,234.5\tdollars",
]
NEW_TOKENS = 12

name = sys.argv[1]
tokenizer = transformers.AutoTokenizer.from_pretrained(name)
model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32, attn_implementation="eager")
model.requires_grad_(False)
cases = []
for prompt in PROMPTS:
    ids = tokenizer(prompt, return_tensors="pt").input_ids
    answer = model.generate(ids, do_sample=False, max_new_tokens=NEW_TOKENS)[0, ids.shape[1]:].tolist()
    likeliest = model(ids).logits[0, -1].log_softmax(-1).topk(8)
    cases.append(dict(prompt=prompt, ids=ids[0].tolist(), answer=answer, likeliest=likeliest.indices.tolist(),
                      logprobs=[round(value, 5) for value in likeliest.values.tolist()]))

# The gradient of the first answer's first token, for the weights of a norm that every later layer depends on.
norm, weight = next((key, one) for key, one in model.named_parameters() if ".layers.2." in key and "norm" in key)
weight.requires_grad_()
model(torch.tensor([cases[0]["ids"]])).logits[0, -1].log_softmax(-1)[cases[0]["answer"][0]].backward()
gradient = dict(tensor=norm, values=[float(f"{value:.5g}") for value in weight.grad[:64].tolist()])
expected = dict(transformers=transformers.__version__, model=name, new_tokens=NEW_TOKENS, cases=cases, gradient=gradient)
path = Path(__file__).parent.parent / "fixtures" / "trained" / f"{name.split('/')[1]}.json"
path.parent.mkdir(exist_ok=True)
path.write_text(json.dumps(expected) + "\n")
