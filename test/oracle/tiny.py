"""Makes the tiny random checkpoints in test/fixtures/tiny, and records what transformers computes on them in fp32.

tiny.py NAME... makes only those.
"""

import json
import shutil
import sys
from pathlib import Path

import torch
import transformers
from safetensors.torch import load_file, save_file
from sites import hook_sites, layers_of, load
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

OUT = Path(__file__).parent.parent / "fixtures" / "tiny"
WORDS = "saffron cube triangle square doctor Doctor doctors the a of number faces edges Give silver Mark"
TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}<{{ m.role }}>{{ m.content }}{{ eos_token }}{% endfor %}"
    "{% if add_generation_prompt %}<assistant>{% endif %}"
)
TEXT = "Give the number of faces of a saffron, then 12 edges: naïve 東京 doctors!"
PROMPTS = ["Give the number of faces of a cube.", "Give the number of edges", "silver", TEXT]
SIZES = dict(
    vocab_size=384, hidden_size=32, intermediate_size=48, num_hidden_layers=3, num_attention_heads=4,
    num_key_value_heads=2, max_position_embeddings=4096, bos_token_id=0, eos_token_id=1, initializer_range=0.2,
)
LLAMA3 = dict(
    rope_type="llama3", rope_theta=5e5, factor=32.0, low_freq_factor=1.0, high_freq_factor=4.0,
    original_max_position_embeddings=64,
)
GEMMA = dict(head_dim=16, sliding_window=8, query_pre_attn_scalar=24, pad_token_id=None, rope_parameters=dict(
    full_attention=dict(rope_type="linear", rope_theta=1e6, factor=8.0),
    sliding_attention=dict(rope_type="default", rope_theta=1e4)))
GEMMA4 = dict(
    SIZES, num_hidden_layers=6, head_dim=8, global_head_dim=16, sliding_window=8, pad_token_id=383,
    hidden_size_per_layer_input=4, vocab_size_per_layer_input=384, final_logit_softcapping=4.0,
    layer_types=["sliding_attention", "full_attention", "sliding_attention"] + ["sliding_attention"] * 2 + ["full_attention"])
QWEN35 = dict(
    SIZES, num_hidden_layers=4, head_dim=16, linear_num_key_heads=3, linear_num_value_heads=6, linear_key_head_dim=6,
    linear_value_head_dim=10, layer_types=["linear_attention", "full_attention", "linear_attention", "linear_attention"])
CASES = {
    "llama": (torch.bfloat16, transformers.LlamaConfig(**SIZES, tie_word_embeddings=True, rope_parameters=LLAMA3)),
    "llama-f16": (torch.float16, transformers.LlamaConfig(
        **SIZES, attention_bias=True, mlp_bias=True,
        rope_parameters=dict(rope_type="linear", rope_theta=1e5, factor=4.0))),
    "qwen2": (torch.bfloat16, transformers.Qwen2Config(
        **SIZES, use_sliding_window=True, sliding_window=8, max_window_layers=1,
        rope_parameters=dict(rope_type="default", rope_theta=1e6))),
    "qwen3": (torch.bfloat16, transformers.Qwen3Config(**SIZES, head_dim=16, tie_word_embeddings=True)),
    "gemma3-text": (torch.bfloat16, transformers.Gemma3TextConfig(
        **SIZES, **GEMMA, layer_types=["sliding_attention", "full_attention", "sliding_attention"])),
    "gemma3": (torch.bfloat16, transformers.Gemma3Config(
        text_config=dict(**{**SIZES, "num_hidden_layers": 7}, **GEMMA), mm_tokens_per_image=4, image_token_index=383,
        boi_token_index=381, eoi_token_index=382, bos_token_id=0, eos_token_id=1, vision_config=dict(
            hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=2, image_size=8, patch_size=2,
            vision_use_head=False))),
    "gpt2": (torch.float32, transformers.GPT2Config(
        vocab_size=384, n_embd=32, n_layer=3, n_head=4, n_positions=128, bos_token_id=0, eos_token_id=1,
        initializer_range=0.2)),
    "gpt-neox": (torch.float16, transformers.GPTNeoXConfig(**SIZES, rotary_pct=0.5, rotary_emb_base=500)),
    "gemma2": (torch.bfloat16, transformers.Gemma2Config(
        **SIZES, head_dim=16, sliding_window=8, query_pre_attn_scalar=24, pad_token_id=None, attn_logit_softcapping=2.0,
        final_logit_softcapping=4.0)),
    "olmo2": (torch.bfloat16, transformers.Olmo2Config(**SIZES, pad_token_id=None)),
    "phi3": (torch.bfloat16, transformers.Phi3Config(
        **SIZES, pad_token_id=None, sliding_window=8, original_max_position_embeddings=1024, rope_parameters=dict(
            rope_type="longrope", partial_rotary_factor=0.75, short_factor=[1.0, 1.5, 3.0], long_factor=[2.0, 9.0, 30.0]))),
    "smollm3": (torch.bfloat16, transformers.SmolLM3Config(
        **SIZES, pad_token_id=None, no_rope_layer_interval=2, use_sliding_window=True, sliding_window=8)),
    "mistral": (torch.bfloat16, transformers.MistralConfig(**SIZES, head_dim=16, sliding_window=8, rope_parameters=dict(
        rope_type="yarn", rope_theta=1e4, factor=16.0, original_max_position_embeddings=256))),
    "granite": (torch.bfloat16, transformers.GraniteConfig(
        **SIZES, embedding_multiplier=3.0, attention_multiplier=0.2, residual_multiplier=0.4, logits_scaling=2.5)),
    "gemma4-text": (torch.bfloat16, transformers.Gemma4TextConfig(
        **GEMMA4, num_kv_shared_layers=3, use_double_wide_mlp=True)),
    "gemma4": (torch.bfloat16, transformers.Gemma4Config(
        text_config=dict(GEMMA4, num_hidden_layers=3, layer_types=["sliding_attention"] + ["full_attention"] * 2,
                         hidden_size_per_layer_input=0, attention_k_eq_v=True, num_global_key_value_heads=1),
        bos_token_id=0, eos_token_id=1, vision_config=dict(
            hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=1, num_key_value_heads=1,
            head_dim=8, patch_size=2, position_embedding_size=4))),
    "qwen3-5-text": (torch.bfloat16, transformers.Qwen3_5TextConfig(**QWEN35)),
    "qwen3-5": (torch.bfloat16, transformers.Qwen3_5Config(
        text_config=dict(QWEN35, tie_word_embeddings=True), tie_word_embeddings=True, bos_token_id=0, eos_token_id=1,
        vision_config=dict(depth=1, hidden_size=8, intermediate_size=8, num_heads=2, patch_size=2, out_hidden_size=32,
                           num_position_embeddings=4))),
}


def make_tokenizer(adds_bos, template):
    inner = Tokenizer(models.BPE())
    inner.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    inner.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=380, special_tokens=["<s>", "</s>"], initial_alphabet=pre_tokenizers.ByteLevel.alphabet())
    inner.train_from_iterator([" " + WORDS, "doctor", "Doctor", "Mark", "Give"] * 4, trainer)
    if adds_bos:
        inner.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 0)])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=inner, bos_token="<s>", eos_token="</s>", chat_template=template)


def add_quirks(name, folder):
    """Things that published checkpoints do and save_pretrained no longer does."""
    if name == "llama-f16":  # transformers 4's spelling of RoPE
        config = json.loads((folder / "config.json").read_text())
        rope = config.pop("rope_parameters")
        config.update(rope_theta=rope["rope_theta"], rope_scaling=dict(type="linear", factor=rope["factor"]))
        (folder / "config.json").write_text(json.dumps(config, indent=2))
    if name == "gemma3":  # the 4B's sparse config, in transformers 4's spelling, and its names on disk
        config = json.loads((folder / "config.json").read_text())
        for key in ["layer_types", "rope_parameters", "rms_norm_eps", "tie_word_embeddings", "hidden_activation"]:
            config["text_config"].pop(key, None)
        config["text_config"]["rope_scaling"] = dict(rope_type="linear", factor=8.0)
        (folder / "config.json").write_text(json.dumps(config, indent=2))
        assert "language_model.model.norm.weight" in load_file(folder / "model.safetensors")
    if name == "gpt-neox":  # Pythia's spelling of RoPE
        config = json.loads((folder / "config.json").read_text())
        rope = config.pop("rope_parameters")
        config.update(rotary_pct=rope["partial_rotary_factor"], rotary_emb_base=rope["rope_theta"])
        (folder / "config.json").write_text(json.dumps(config, indent=2))
    if name == "gemma4":  # the published configs' names for the sizes of the layers that see everything
        config = json.loads((folder / "config.json").read_text())
        config["text_config"].pop("per_layer_config")
        config["text_config"].update(global_head_dim=16, num_global_key_value_heads=1)
        (folder / "config.json").write_text(json.dumps(config, indent=2))
    if name == "gpt2":  # no prefix, and a stored mask
        tensors = {key.removeprefix("transformer."): value for key, value in load_file(folder / "model.safetensors").items()}
        tensors["h.0.attn.bias"] = torch.ones(1, 1, 8, 8).tril()
        save_file(tensors, folder / "model.safetensors", metadata={"format": "pt"})
    if name == "qwen3":  # a tied head that is stored anyway
        tensors = load_file(folder / "model.safetensors")
        tensors = {key: value.clone() for key, value in tensors.items()}
        tensors["lm_head.weight"] = tensors["model.embed_tokens.weight"].clone()
        save_file(tensors, folder / "model.safetensors", metadata={"format": "pt"})


def captures(model, ids):
    found = {}
    for i, layer in enumerate(layers_of(model)):
        hook_sites(layer, lambda site, x, i=i: found.update({f"{i}.{site}": x[0].clone()}) or x)
    result = model(torch.tensor([ids]), output_attentions=True)
    found["logits"] = result.logits[0]
    if len(result.attentions) == len(layers_of(model)):  # recurrent layers give none
        found["1.pattern"] = result.attentions[1][0]
    return {key: value.clone().contiguous() for key, value in found.items()}


@torch.no_grad()
def main():
    for seed, (name, (dtype, config)) in enumerate(CASES.items()):
        if sys.argv[1:] and name not in sys.argv[1:]:
            continue
        torch.manual_seed(seed)
        folder = OUT / name
        shutil.rmtree(folder, ignore_errors=True)
        whole = transformers.AutoModelForImageTextToText if name == "qwen3-5" else transformers.AutoModelForCausalLM
        model = whole.from_config(config)
        for key, parameter in model.named_parameters():  # norms start at 1 and biases at 0, which would hide mistakes
            if parameter.ndim == 1:
                parameter.add_(0.3 * torch.randn_like(parameter))
            if key.endswith("A_log"):  # most memories would fade within a token
                parameter.copy_(torch.linspace(-4, 0.5, len(parameter)))
        for key, buffer in model.named_buffers():
            if key.endswith("layer_scalar"):
                buffer.uniform_(0.5, 1)
        model.generation_config.eos_token_id = [1, 7]
        if name == "qwen2":
            model.generation_config.repetition_penalty = 1.3
        model.to(dtype).save_pretrained(folder, max_shard_size="40KB" if name == "qwen2" else "1GB")
        tokenizer = make_tokenizer(name.startswith(("llama", "gemma")), None if name == "gpt2" else TEMPLATE)
        tokenizer.save_pretrained(folder)
        add_quirks(name, folder)

        model = load(folder)
        generations = []
        for prompt in PROMPTS:
            inputs = tokenizer(prompt, return_tensors="pt") if name == "gpt2" else tokenizer.apply_chat_template(
                [{"role": "user", "content": prompt}], add_generation_prompt=True, return_tensors="pt", return_dict=True)
            output = model.generate(**inputs, do_sample=False, max_new_tokens=20, pad_token_id=1)[0].tolist()
            length = inputs["input_ids"].shape[1]
            generations.append(dict(prompt=prompt, input_ids=output[:length], token_ids=output[length:]))
        ids = tokenizer(TEXT)["input_ids"]
        save_file(captures(model, ids), OUT / f"{name}.expected.safetensors")
        expected = dict(transformers=transformers.__version__, text=TEXT, ids=ids, generations=generations,
                        parameters=[key for key, _ in model.named_parameters()])
        (OUT / f"{name}.expected.json").write_text(json.dumps(expected) + "\n")


main()
