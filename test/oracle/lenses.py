"""Records what the logit lens and the prose lens read on two tiny checkpoints, with transformers and forward hooks."""

import json
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

FIXTURES = Path(__file__).parent.parent / "fixtures"
TEXT = "Give the number of faces of a saffron cube"
LAYERS, POSITIONS, K, NEW_TOKENS = [0, 1, 2], [2, 8], 5, 6


def residuals(model, ids):
    """After each layer. The last of transformers' hidden states has been through the final norm, so hooks read them."""
    found = []
    hooks = [layer.register_forward_hook(lambda _, __, y: found.append(y[0])) for layer in model.model.layers]
    model(torch.tensor([ids]))
    for hook in hooks:
        hook.remove()
    return found


def describe(model, tokenizer, vector, before, placeholder, after, layer, gain=None):
    start = tokenizer.encode(before)
    replaced, end = (tokenizer.encode(text, add_special_tokens=False) for text in (placeholder, after))
    prompt, positions = start + replaced + end, list(range(len(start), len(start) + len(replaced)))

    def inject(_, inputs):
        x = inputs[0].clone()
        if x.shape[1] == len(prompt):  # later passes have one token each
            for position in positions:
                x[0, position] = vector if gain is None else gain * x[0, position].norm() * vector / vector.norm()
        return (x, *inputs[1:])

    with model.model.layers[layer].register_forward_pre_hook(inject):
        output = model.generate(torch.tensor([prompt]), do_sample=False, max_new_tokens=NEW_TOKENS, pad_token_id=1)
    answer = output[0, len(prompt):].tolist()
    return dict(prompt=prompt, place=dict(positions=positions, layer=layer, gain=gain), answer=answer)


@torch.no_grad()
def read(name):
    folder = FIXTURES / "tiny" / name
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, attn_implementation="eager")
    tokenizer = AutoTokenizer.from_pretrained(folder)
    ids, depth = tokenizer.encode(TEXT), model.config.num_hidden_layers
    after = residuals(model, ids)
    examples = "hurdy-gurdy: hurdy-gurdy\nZeno of Elea: Zeno of Elea\n"

    def cell(layer, position):
        vector = after[layer][position]
        top = model.lm_head(model.model.norm(vector)).topk(K)
        answers = [
            describe(model, tokenizer, vector, examples, "? ? ?", ":", round(depth / 16), gain=3),
            describe(model, tokenizer, vector, "The answer", " is", "", min(layer + 1, depth - 1)),
        ]
        texts = [tokenizer.decode(each["answer"], skip_special_tokens=True) for each in answers]
        return dict(ids=top.indices.tolist(), logits=[round(logit, 5) for logit in top.values.tolist()],
                    samples=[text.split("\n")[0].strip() for text in texts])

    inner = describe(model, tokenizer, after[0][POSITIONS[0]], "Give the", " number of", " faces", layer=1, gain=2)
    return dict(tokens=ids, cells=[[cell(layer, position) for position in POSITIONS] for layer in LAYERS], inner=inner)


record = dict(layers=LAYERS, positions=POSITIONS, k=K, maxNewTokens=NEW_TOKENS,
              models={name: read(name) for name in ["llama", "gemma3-text"]})
(FIXTURES / "lenses.json").write_text(json.dumps(record) + "\n")
