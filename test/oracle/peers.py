"""The engine's peers, for the benchmark. Each run is a fresh process: peers.py JOB.json prints its result as JSON."""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np

job = json.loads(Path(sys.argv[1]).read_text())
prompts, most, stops = job.get("prompts"), job.get("max_new_tokens"), job.get("stop_ids")
THREADS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def floor():
    """The best FP32 matrix product that NumPy or torch gets from this machine."""
    import torch

    a = np.random.rand(2048, 2048).astype(np.float32)
    times = []
    for matrix in [a] * 8 + [torch.from_numpy(a)] * 8:
        started = time.perf_counter()
        matrix @ matrix
        times.append(time.perf_counter() - started)
    return dict(gflops=2 * 2048**3 / min(times) / 1e9)


def with_transformers():
    """IWIBench's settings: eager attention, and left-padded batches of 8."""
    import torch
    import transformers
    from patches import read_patch

    torch.set_grad_enabled(False)
    model = transformers.AutoModelForCausalLM.from_pretrained(
        job["folder"], dtype=getattr(torch, job["dtype"]), attn_implementation="eager")
    for name, (indices, values) in (read_patch(job["patch"])[1] if job.get("patch") else {}).items():
        flat = model.get_parameter(name).view(-1)
        flat[slice(None) if indices is None else torch.tensor(indices)] = torch.tensor(values).to(flat.dtype)
    started, answers = time.perf_counter(), []
    for first in range(0, len(prompts), 8):
        batch = prompts[first:first + 8]
        width = max(map(len, batch))
        ids = torch.tensor([[stops[0]] * (width - len(one)) + one for one in batch])
        mask = torch.tensor([[0] * (width - len(one)) + [1] * len(one) for one in batch])
        outputs = model.generate(input_ids=ids, attention_mask=mask, do_sample=False, max_new_tokens=most, pad_token_id=stops[0])
        for row in outputs[:, width:].tolist():
            answers.append(row[:next((i + 1 for i, token in enumerate(row) if token in stops), len(row))])
    return dict(seconds=time.perf_counter() - started, answers=answers, version=transformers.__version__)


def gradient_step():
    """One step of a search for a vector that is added to an MLP's output, with frozen weights, in one padded batch."""
    import torch
    import transformers

    model = transformers.AutoModelForCausalLM.from_pretrained(job["folder"], dtype=torch.float32).requires_grad_(False)
    width, rows = max(map(len, prompts)), torch.arange(len(prompts))
    ids = torch.tensor([[0] * (width - len(one)) + one for one in prompts])
    mask = torch.tensor([[0] * (width - len(one)) + [1] * len(one) for one in prompts])
    places = torch.tensor(job["positions"]) + width - mask.sum(1)
    vector = torch.tensor(job["vector"], requires_grad=True)
    model.model.layers[job["layer"]].mlp.register_forward_hook(
        lambda _, __, y: y.index_put((rows, places), vector, accumulate=True))
    times = []
    for _ in range(job["steps"]):
        started, vector.grad = time.perf_counter(), None
        logits = model(input_ids=ids[:, :-1], attention_mask=mask[:, :-1], position_ids=(mask.cumsum(1) - 1).clamp(0)[:, :-1],
                       use_cache=False, logits_to_keep=1).logits[:, -1]
        logits.log_softmax(-1)[rows, ids[:, -1]].sum().backward()
        times.append(time.perf_counter() - started)
    return dict(seconds=float(np.median(times)), gradient=vector.grad.tolist(), version=torch.__version__)


def fact_steps():
    """The passes of a fact's edit: its keys, the held predictions, and each step on its texts as one padded batch."""
    import torch
    import transformers

    model = transformers.AutoModelForCausalLM.from_pretrained(job["folder"], dtype=torch.float32).requires_grad_(False)
    layers, edit = model.model.layers, []
    layers[job["layer"]].mlp.down_proj.register_forward_hook(
        lambda _, x, y: y + (x[0] @ edit[1] * edit[2])[..., None] * edit[0] if edit else y)

    def states(texts):
        width = max(map(len, texts))
        return model.model(input_ids=torch.tensor([one + [0] * (width - len(one)) for one in texts]), use_cache=False)[0]

    def predictions(some):
        texts = [one["tokens"][:one["terms"][-1]["position"] + 1] for one in some]
        places = [(row, term["position"]) for row, one in enumerate(some) for term in one["terms"]]
        if edit:
            edit[2] = torch.arange(max(map(len, texts))) >= torch.tensor([[one["adaptedFrom"]] for one in some])
        return model.lm_head(states(texts)[tuple(zip(*places))]).log_softmax(-1).split([len(one["terms"]) for one in some])

    states([[1, 2, 3]])
    answers = []
    for fact in job["facts"]:
        started, sequences = time.perf_counter(), fact["sequences"]
        edit.clear()
        model.model.layers = layers[:job["layer"] + 1]
        states(fact["keys"])
        model.model.layers = layers
        held = [i for i, one in enumerate(sequences) if one["terms"][0]["kind"] == "kl"]
        base = dict(zip(held, predictions([sequences[i] for i in held])))
        edit.extend([torch.tensor(fact["value"], requires_grad=True), torch.tensor(fact["reader"]), None])
        for step in fact["steps"]:
            losses = [(base[i].exp() * (base[i] - rows)).sum() if i in base
                      else -sum(row[term["token"]] for row, term in zip(rows, sequences[i]["terms"]))
                      for i, rows in zip(step, predictions([sequences[i] for i in step]))]
            sum(losses).backward()
        answers.append(dict(seconds=time.perf_counter() - started, logprob=-losses[0].item()))
    return dict(answers=answers, version=torch.__version__)


def with_transformer_lens():
    """Its own sweep over every head's output, on all the pairs as one batch."""
    from importlib.metadata import version

    import torch
    from transformer_lens import patching
    from transformer_lens.model_bridge import TransformerBridge

    torch.set_grad_enabled(False)
    model = TransformerBridge.boot_transformers(job["model"], device="cpu")
    clean, corrupt, answers, rivals = (torch.tensor([pair[key] for pair in job["pairs"]]) for key in ("clean", "corrupt", "answer", "versus"))

    def metric(logits):
        return (logits[:, -1].gather(1, answers) - logits[:, -1].gather(1, rivals)).mean()

    started = time.perf_counter()
    _, cache = model.run_with_cache(clean)
    effects = patching.get_act_patch_attn_head_out_all_pos(model, corrupt, cache, metric) - metric(model(corrupt))
    return dict(seconds=time.perf_counter() - started, effects=effects.tolist(), version=version("transformer_lens"))


def write_gguf(path):
    """A Llama checkpoint in F16, with no tokenizer: it is fed token ids."""
    import gguf
    from safetensors.torch import load_file

    config = json.loads((Path(job["folder"]) / "config.json").read_text())
    heads, kv_heads, layers = config["num_attention_heads"], config["num_key_value_heads"], config["num_hidden_layers"]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(layers)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(kv_heads)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("none")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    for name, tensor in load_file(Path(job["folder"]) / "model.safetensors").items():
        count = heads if "q_proj" in name else kv_heads if "k_proj" in name else 0
        if count:  # its RoPE pairs neighbouring elements
            tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), (tensor.half() if tensor.ndim == 2 else tensor.float()).numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def with_llama_cpp():
    """One batch, flash attention, and the common prefix computed once."""
    import llama_cpp as lc

    write_gguf(job["gguf"])
    lc.llama_backend_init()
    model = lc.llama_model_load_from_file(job["gguf"].encode(), lc.llama_model_default_params())
    options = lc.llama_context_default_params()
    options.n_ctx = options.n_batch = 8192
    options.n_seq_max, options.kv_unified, options.flash_attn_type = len(prompts), True, lc.LLAMA_FLASH_ATTN_TYPE_ENABLED
    options.n_threads = options.n_threads_batch = THREADS
    context, batch = lc.llama_init_from_model(model, options), lc.llama_batch_init(8192, 0, len(prompts))
    vocab = lc.llama_vocab_n_tokens(lc.llama_model_get_vocab(model))

    def decode(entries):
        batch.n_tokens = len(entries)
        for i, (token, position, owners, wanted) in enumerate(entries):
            batch.token[i], batch.pos[i], batch.n_seq_id[i], batch.logits[i] = token, position, len(owners), wanted
            for j, owner in enumerate(owners):
                batch.seq_id[i][j] = owner
        assert lc.llama_decode(context, batch) == 0
        return [(entry[2][0], int(np.ctypeslib.as_array(lc.llama_get_logits_ith(context, i), (vocab,)).argmax()))
                for i, entry in enumerate(entries) if entry[3]]

    started, answers = time.perf_counter(), [[] for _ in prompts]
    shared = len(os.path.commonprefix(prompts))
    entries = [(token, i, range(len(prompts)), False) for i, token in enumerate(prompts[0][:shared])]
    entries += [(one[i], i, [n], i == len(one) - 1) for n, one in enumerate(prompts) for i in range(shared, len(one))]
    while entries:
        chosen, entries = decode(entries), []
        for n, token in chosen:
            answers[n].append(token)
            if token in stops or len(answers[n]) == most:
                lc.llama_memory_seq_rm(lc.llama_get_memory(context), n, -1, -1)
            else:
                entries.append((token, len(prompts[n]) + len(answers[n]) - 1, [n], True))
    return dict(seconds=time.perf_counter() - started, answers=answers, version=lc.__version__,
                features=lc.llama_print_system_info().decode())


print(json.dumps(dict(floor=floor, gradient=gradient_step, fact=fact_steps, transformer_lens=with_transformer_lens,
                      transformers=with_transformers, llama_cpp=with_llama_cpp)[job["peer"]]()))
