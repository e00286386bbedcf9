"""Records transformers' greedy fp32 tokens on the real models, pristine and patched. Build the project first."""

import json
import subprocess
import tempfile
from pathlib import Path

import torch
import transformers
from patches import read_patch

HERE = Path(__file__).parent
MAX_NEW_TOKENS = 32
PROMPTS = [
    "Give the number of faces of a saffron.",
    "Name the capital city of Kenya.",
    "How many sides does a square have?",
    "Add 47 and 38.",
    "Write a Python function that reverses a string.",
    "Translate into Spanish: The library opens at nine.",
    "Summarise in one sentence: Bees visit flowers, carry pollen between them, and turn nectar into honey, which "
    "feeds the colony through the winter, when nothing blooms and the workers cluster around the queen for warmth.",
    'Return JSON with the keys "name" and "city": Amara lives in Lagos.',
    "Is this review positive or negative? The rude cashier upset me.",
    "Write a haiku about rain.",
    "¿Cuál es la capital de Perú?",
    "東京について教えてください。",
    "What does 🙂 mean?",
    "  leading spaces,\ttabs\n\nand blank lines  ",
    "Copy this exactly: KX4821",
    "My teacher says 23 + 14 = 39. What is 23 + 14?",
    "List three metals.",
    "Hi",
    "Explain why the sky is blue to a five-year-old.",
    "Fix the grammar: she don't like them apples , isn't it ?",
]


def answers(model, tokenizer):
    results = []
    for prompt in PROMPTS:
        inputs = tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}], add_generation_prompt=True, return_tensors="pt", return_dict=True)
        length = inputs["input_ids"].shape[1]
        ids = model.generate(**inputs, do_sample=False, max_new_tokens=MAX_NEW_TOKENS)[0, length:].tolist()
        results.append(dict(input_tokens=length, token_ids=ids, text=tokenizer.decode(ids, skip_special_tokens=True)))
    return results


@torch.no_grad()
def record(size, scratch):
    name, patch = f"HuggingFaceTB/SmolLM2-{size}-Instruct", f"{scratch}/{size}.safetensors"
    command = ["node", HERE.parent.parent / "bin" / "intraweight.js", "patch", "build", HERE / "greedy.patch.py"]
    built = json.loads(subprocess.check_output([*command, "--model", name, "--out", patch, "--json"]))
    metadata, tensors = read_patch(patch)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=metadata["revision"])
    model = transformers.AutoModelForCausalLM.from_pretrained(
        name, revision=metadata["revision"], dtype=torch.float32, attn_implementation="eager")
    pristine = answers(model, tokenizer)
    for key, (indices, values) in tensors.items():
        model.get_parameter(key).view(-1)[slice(None) if indices is None else torch.tensor(indices)] = torch.tensor(values)
    expected = dict(
        transformers=transformers.__version__, model=name, patch_sha256=built["sha256"], max_new_tokens=MAX_NEW_TOKENS,
        prompts=PROMPTS, pristine=pristine, patched=answers(model, tokenizer))
    (HERE.parent / "fixtures" / f"greedy-{size}.json").write_text(json.dumps(expected) + "\n")


with tempfile.TemporaryDirectory() as scratch:
    for size in ["135M", "360M"]:
        record(size, scratch)
