"""Records what transformers generates on a tiny checkpoint under each setting of generation_config.json that changes logits."""

import json
import shutil
import tempfile
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, MinPLogitsWarper, TemperatureLogitsWarper, TopKLogitsWarper, TopPLogitsWarper

FIXTURES = Path(__file__).parent.parent / "fixtures"
PROMPTS = [[0, 40, 41, 42], [0, 300, 301, 300, 301, 17], [90], [0, 5, 6, 5, 6, 5, 200, 201, 202]]
NEW_TOKENS = 16


def answers(generation, config={}):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(FIXTURES / "tiny" / "llama", Path(scratch, "model")))
        (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | config))
        (folder / "generation_config.json").unlink()
        if generation is not None:
            (folder / "generation_config.json").write_text(json.dumps(generation))
        model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    run = lambda ids: model.generate(ids, attention_mask=torch.ones_like(ids), do_sample=False, max_new_tokens=NEW_TOKENS)
    return [run(torch.tensor([prompt]))[0, len(prompt):].tolist() for prompt in PROMPTS]


# The settings name tokens that the model would say, so that each one changes an answer.
free = answers({})
firsts, stop = [answer[0] for answer in free], dict(eos_token_id=[free[0][2], free[1][4]])
settings = {
    "suppress_tokens": dict(suppress_tokens=firsts + [9999]),
    "begin_suppress_tokens": dict(begin_suppress_tokens=firsts),
    "bad_words_ids": dict(stop, bad_words_ids=[[free[0][2]], [firsts[2]], free[1][1:3], PROMPTS[3][-2:] + [firsts[3]], [90, 90, 90, 4]]),
    "sequence_bias": dict(repetition_penalty=1.2, sequence_bias=[[[30], 9.0], [[30], 2.5], [[30, 31], 6.0], [free[0][:2], -4.0], [[31], 1.0]]),
    "no_repeat_ngram_size": dict(no_repeat_ngram_size=2, sequence_bias=[[[5], 4.0], [[6], 4.0]]),
    "no_repeat_ngram_size 1": dict(no_repeat_ngram_size=1),
    "encoder_repetition_penalty": dict(encoder_repetition_penalty=4.0, repetition_penalty=1.5),
    "encoder_no_repeat_ngram_size": dict(encoder_no_repeat_ngram_size=2, sequence_bias=[[[5], 4.0], [[6], 4.0]]),
    "min_length": dict(stop, min_length=8),
    "min_new_tokens": dict(stop, min_new_tokens=3, min_length=14),
    "forced_bos_token_id": dict(forced_bos_token_id=0, begin_suppress_tokens=firsts + [answers(dict(forced_bos_token_id=0))[2][1]]),
    "forced_eos_token_id": dict(forced_eos_token_id=[7]),
    "no token left": dict(suppress_tokens=list(range(384))),
    "exponential_decay_length_penalty": dict(eos_token_id=[1, 7], exponential_decay_length_penalty=[2, 1.3]),
    "settings that greedy decoding passes over": dict(
        do_sample=True, temperature=5.0, top_k=3, top_p=0.5, min_p=0.3, typical_p=0.5, max_length=5, max_new_tokens=2, num_beams=1,
        length_penalty=2.0, renormalize_logits=True, remove_invalid_values=True, bad_words_ids=None),
}
in_config = dict(stop, repetition_penalty=1.4, suppress_tokens=[firsts[2]])
cases = {name: dict(generation=one, config={}) for name, one in settings.items()} | {
    "config.json alone": dict(generation=None, config=in_config),
    "config.json beside a generation_config.json": dict(generation={}, config=in_config),
}
for case in cases.values():
    case["answers"] = answers(**case)

logits = torch.tensor([json.loads((FIXTURES / "sampling.json").read_text())["logits"]])
nuclei = []
for top_k, top_p, min_p in [(5, 1.0, 0.0), (6, 0.7, 0.0), (99, 1.0, 0.2), (12, 0.9, 0.15)]:
    scores = logits
    for warper in [TemperatureLogitsWarper(2.0), TopKLogitsWarper(top_k), TopPLogitsWarper(top_p), MinPLogitsWarper(min_p)]:
        scores = warper(None, scores)
    nuclei.append(dict(temperature=2.0, topP=top_p, rules=dict(top_k=top_k, min_p=min_p), ids=scores[0].isfinite().nonzero()[:, 0].tolist()))
record = dict(prompts=PROMPTS, maxNewTokens=NEW_TOKENS, free=free, cases=cases, nuclei=nuclei)
(FIXTURES / "decoding.json").write_text(json.dumps(record) + "\n")
