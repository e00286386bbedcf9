"""Records the distributions that transformers samples from, and its tokens for a conversation."""

import json
from pathlib import Path

import torch
from transformers import AutoTokenizer, TemperatureLogitsWarper, TopPLogitsWarper

torch.manual_seed(0)
logits = (2 * torch.randn(1, 24)).round(decimals=3)
cases = []
for temperature, top_p in [(1.0, 1.0), (0.5, 1.0), (1.8, 0.9), (0.7, 0.8), (1.0, 0.05)]:
    scores = TopPLogitsWarper(top_p)(None, TemperatureLogitsWarper(temperature)(None, logits))
    cases.append({"temperature": temperature, "topP": top_p, "probabilities": scores.softmax(-1)[0].tolist()})

messages = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Name a fruit."},
    {"role": "assistant", "content": "A pear."},
    {"role": "user", "content": "Again, in capitals."},
]
tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
tokens = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=True)["input_ids"]
record = {"logits": logits[0].tolist(), "cases": cases, "messages": messages, "tokens": tokens}
(Path(__file__).parent.parent / "fixtures" / "sampling.json").write_text(json.dumps(record) + "\n")
