"""Tensors as torch.save lays them out, and checkpoints as people save them.

Run with no argument, it writes test/fixtures/torch. With `save`, it reads jobs as JSON and saves each model again.
With `generate`, it prints the greedy tokens of each such job.
"""

import collections
import json
import pathlib
import shutil
import sys
import zipfile

import torch
from safetensors.torch import load_file, save_file

FIXTURES = pathlib.Path(__file__).parent.parent / "fixtures" / "torch"


def state_dict():
    grid = torch.arange(24, dtype=torch.float32).reshape(4, 6)
    with_attribute = torch.tensor([1.5, 2.5])
    with_attribute.note = "kept"
    parameter = torch.nn.Parameter(torch.tensor([3.0, 4.0]))
    parameter.note = "kept"
    state = collections.OrderedDict(
        grid=grid, tied=grid, offset=grid[2:], transposed=grid.T, columns=grid[1:, 1:6:2],
        permuted=grid.bfloat16().reshape(2, 3, 4).permute(2, 0, 1), expanded=torch.arange(3).expand(2, 3),
        half=-grid[0].half(), scalar=torch.tensor(-1e4), empty=torch.zeros(0, 3), mask=torch.ones(3, 3).tril().bool().T,
        parameter=torch.nn.Parameter(grid[1].clone()), with_attribute=with_attribute, parameter_with_attribute=parameter,
        fp8=torch.tensor([1.0, -3.0]).to(torch.float8_e4m3fn), größe=torch.ones(1, dtype=torch.float64), step=7,
    )
    state._metadata = collections.OrderedDict({"": dict(version=1)})
    return state


def write_fixtures():
    FIXTURES.mkdir(exist_ok=True)
    state = state_dict()
    torch.save(state, FIXTURES / "zip.bin")
    torch.save(dict(state), FIXTURES / "protocol-4.bin", pickle_protocol=4)
    torch.save(state, FIXTURES / "before-1.6.bin", _use_new_zipfile_serialization=False)
    # Every size and offset in its 64-bit form, as they are past 4 GB.
    zipfile.ZIP64_LIMIT = 0
    with zipfile.ZipFile(FIXTURES / "zip.bin") as source, zipfile.ZipFile(FIXTURES / "zip64.bin", "w") as target:
        for member in source.infolist():
            target.writestr(zipfile.ZipInfo(member.filename), source.read(member))
    loaded = torch.load(FIXTURES / "zip64.bin")
    tensors = {name: value.detach().contiguous().clone() for name, value in loaded.items() if torch.is_tensor(value)}
    save_file(tensors, FIXTURES / "expected.safetensors")
    llama = load_file(FIXTURES.parent / "tiny" / "llama" / "model.safetensors")
    torch.save({**llama, "lm_head.weight": llama["model.embed_tokens.weight"]}, FIXTURES / "llama.bin")


def laid_out(state, is_scattered):
    """With every matrix stored column by column, and all tensors in one storage."""
    if not is_scattered:
        return state
    flat = torch.cat([value.t().flatten() if value.dim() == 2 else value.flatten() for value in state.values()])
    parts = flat.split([value.numel() for value in state.values()])
    return {name: part.view(value.shape[::-1]).t() if value.dim() == 2 else part.view(value.shape)
            for (name, value), part in zip(state.items(), parts)}


def save_as_bin(source, out, shards=1, legacy=False, scattered=False, head=None):
    """`head` names the embedding, whose storage lm_head.weight then shares."""
    source, out = pathlib.Path(source), pathlib.Path(out)
    shutil.copytree(source, out, ignore=shutil.ignore_patterns("*.safetensors*"), dirs_exist_ok=True)
    state = laid_out({name: value for file in sorted(source.glob("*.safetensors")) for name, value in load_file(file).items()}, scattered)
    if head:
        state["lm_head.weight"] = state[head]
    state["model.layers.0.self_attn.rotary_emb.inv_freq"] = torch.ones(4)
    files = [f"pytorch_model-{i + 1:05}-of-{shards:05}.bin" for i in range(shards)] if shards > 1 else ["pytorch_model.bin"]
    places = {name: files[i % shards] for i, name in enumerate(state)}
    for file in files:
        torch.save({name: state[name] for name in state if places[name] == file}, out / file, _use_new_zipfile_serialization=not legacy)
    if shards > 1:
        (out / "pytorch_model.bin.index.json").write_text(json.dumps(dict(metadata={}, weight_map=places)))


def generate(model, prompts):
    import transformers

    loaded, info = transformers.AutoModelForCausalLM.from_pretrained(
        model, dtype=torch.float32, attn_implementation="eager", output_loading_info=True)
    assert not info["missing_keys"], (model, info["missing_keys"])
    ids = torch.tensor(prompts)
    output = loaded.generate(input_ids=ids, attention_mask=torch.ones_like(ids), do_sample=False, max_new_tokens=8, pad_token_id=1)
    return output[:, ids.shape[1]:].tolist()


if sys.argv[1:] == ["generate"]:
    print(json.dumps([generate(**job) for job in json.load(sys.stdin)]))
elif sys.argv[1:] == ["save"]:
    for job in json.load(sys.stdin):
        save_as_bin(**job)
else:
    write_fixtures()
