"""What transformers and PEFT make of our exports, and adapters of theirs for us to import. Reads jobs as JSON, and prints results."""

import json
import sys

import peft
import safetensors.torch
import torch
from sites import load


def behaviour(model, prompts):
    outputs = [model.generate(input_ids=torch.tensor([ids]), attention_mask=torch.ones(1, len(ids), dtype=torch.long),
                              do_sample=False, max_new_tokens=12, pad_token_id=1)[0, len(ids):].tolist() for ids in prompts]
    return dict(tokens=outputs, logits=model(input_ids=torch.tensor(prompts[:1])).logits[0, -1].tolist())


def merge(job):
    """Trains and saves an adapter. Then loads it as a user would, and saves what PEFT's merge makes of every tensor."""
    def base():
        model = load(job["model"])
        if "rows" in job:
            model.resize_token_embeddings(job["rows"], mean_resizing=False)
        return model

    torch.manual_seed(0)
    model = peft.get_peft_model(base(), peft.LoraConfig(**job["merge"]))
    if job.get("embeddings"):
        model.get_input_embeddings().weight.requires_grad = True
    for name, parameter in model.named_parameters():
        # No gradient of a text would reach the tower.
        if parameter.requires_grad and "vision_tower" not in name:
            parameter += 0.1 * torch.randn_like(parameter)
    model.save_pretrained(job["out"], save_embedding_layers=job.get("embeddings", "auto"))
    merged = peft.PeftModel.from_pretrained(base(), job["out"]).merge_and_unload().state_dict()
    safetensors.torch.save_file({name: tensor.clone() for name, tensor in merged.items()}, f"{job['out']}/merged")


def run(job):
    if "merge" in job:
        return merge(job)
    model = load(job["model"])
    if "adapter" in job:
        model = peft.PeftModel.from_pretrained(model, job["adapter"])
    if "make" in job:
        torch.manual_seed(0)
        model = peft.get_peft_model(model, peft.LoraConfig(**job["make"]))
        for name, parameter in model.named_parameters():
            if "lora_" in name:
                parameter.normal_(std=0.1)
        model.save_pretrained(job["out"], safe_serialization=not job.get("pickled"))
    return behaviour(model.eval(), job["prompts"])


with torch.no_grad():
    print(json.dumps([run(job) for job in json.load(sys.stdin)]))
