"""Records adapters that PEFT writes for a tiny Llama, and the logits of each trained model: python test/oracle/adapters.py"""

import base64
import json
import re
import tempfile
from pathlib import Path

import peft
import torch
import transformers
from peft.tuners.lora import astra, config, corda, loraga
from peft.utils.other import get_pattern_key

FIXTURES = Path(__file__).parent.parent / "fixtures"
TOKENS = torch.arange(10, 74).reshape(4, 16)
ONE = dict(r=2, lora_alpha=6, target_modules=["layers.1.self_attn.o_proj"], task_type="CAUSAL_LM")
CASES = {
    **{str(name).lower(): dict(init_lora_weights=name) for name in
       [True, False, "gaussian", "eva", "orthogonal", "mica", "nora", "pissa", "pissa_niter_2", "olora"]},
    "corda": dict(init_lora_weights="corda", corda_config=config.CordaConfig()),
    "astra": dict(init_lora_weights="astra", astra_config=config.AstraConfig()),
    "lora_ga": dict(init_lora_weights="lora_ga", lora_ga_config=config.LoraGAConfig()),
    "astra converted": dict(init_lora_weights="astra", astra_config=config.AstraConfig()),
    "velora": dict(velora_config=config.VeloraConfig(num_groups=4)),
    "monteclora": dict(monteclora_config=config.MontecloraConfig()),
    "kasa": dict(kasa_config=config.KasaConfig()),
    "dora": dict(use_dora=True),
    "lora_bias": dict(lora_bias=True),
    "trained bias": dict(bias="lora_only"),
    "tokens": dict(trainable_token_indices=dict(embed_tokens=[13, 11], lm_head=[5])),
    "saved norm": dict(modules_to_save=["norm"]),
    "bdlora": dict(use_bdlora=config.BdLoraConfig(target_modules_bd_a=["o_proj"], target_modules_bd_b=[], nblocks=2)),
    "layers": dict(target_modules=["o_proj"], layers_to_transform=[0, 2], layers_pattern="layers", exclude_modules=r".*\.0\..*"),
    "patterns": dict(target_modules=r".*\.[01]\.self_attn\.o_proj", use_rslora=True, rank_pattern={r"0\.self_attn\.o_proj": 1},
                     alpha_pattern={r".*layers\.\d+\..*attn.*o_proj": 3}),
}

MODULES = ["model.layers.1.self_attn.q_proj", "model.layers.11.mlp.up_proj", "transformer.h.0.attn.c_attn", "lm_head"]
PATTERNS = [
    "proj", "q_proj|lm_head", "^lm_head", "^q_proj", r"\Amodel.*\Z", r".*layers\.\d+\..*attn.*q_proj", "lm)|(c_attn",
    r"(?P<n>\d)(?P=n)\..*", r"(\d)\3\..*", r"(x)?\3q_proj", r"(self_)?attn\.(?(3)q_proj|c_attn)", r"(?i:Q_[O-R]+)j",
    "(?i:LM(?-i:_HEAD))", "(?x: up _ proj # the MLP's\n)", "q(?#uery)_proj", r"\d{,1}\..*proj", r"\d{2,}\..*", "q_proj{}",
    r"\w++j", r"[^_]++_proj", "(?>l|lm)_head", "(?>lm|l)_head", r"(?>.+?)m_head", r"[]q]_proj", r"[^]\dq-]+_proj",
    r"(?!q)\w+_proj", r"(?<=mlp\.).*", r"(?<!attn\.)\w+", r".*\battn\b.*", r".*\Battn\..*", r"\x71\137\u0070roj",
    r"\N{LATIN SMALL LETTER Q}\N{LOW LINE}proj", r"(?:|q)*\_proj", r"(?s:.)_attn", ".*" * 6 + "d",
    "(a", "a)", "*", "a**", "[a", "[z-a]", r"\p{L}", "(?<n>a)", r"\9", "a{2,1}",
]


def matches(pattern):
    """Which modules a key of rank_pattern names, or None if Python refuses it."""
    try:
        return [get_pattern_key([pattern], module) == pattern for module in MODULES]
    except re.error:
        return None


def load():
    return transformers.AutoModelForCausalLM.from_pretrained(FIXTURES / "tiny" / "llama-f16", dtype=torch.float32)


def record(name, changes):
    torch.manual_seed(0)
    model, settings, folder = load(), peft.LoraConfig(**{**ONE, **changes}), Path(tempfile.mkdtemp())
    start = settings.init_lora_weights
    if start in ("corda", "astra"):
        prepare = corda.preprocess_corda if start == "corda" else astra.preprocess_astra
        prepare(model, settings, run_model=lambda: [model(row[None]) for row in TOKENS])
    if start == "lora_ga":
        loraga.preprocess_loraga(model, settings, lambda: model(TOKENS, labels=TOKENS).loss.backward())
    model = peft.get_peft_model(model, settings)
    initial = None
    if name.endswith("converted"):
        initial, settings.init_lora_weights = str(folder / "initial"), True
        model.save_pretrained(initial)
        settings.init_lora_weights = start
    with torch.no_grad():
        # In place of training.
        for parameter in model.parameters():
            if parameter.requires_grad:
                parameter += 0.1 * torch.randn_like(parameter)
        logits = model.eval()(TOKENS[:1, :4]).logits[0, -1, :16].tolist()
    model.save_pretrained(folder, path_initial_model_for_weight_conversion=initial)
    saved = {**json.loads((folder / "adapter_config.json").read_text()), "base_model_name_or_path": "llama-f16"}
    weights = base64.b64encode((folder / "adapter_model.safetensors").read_bytes()).decode()
    return dict(config=saved, weights=weights, logits=[round(value, 5) for value in logits])


lines = [json.dumps(dict(name=name, **record(name, changes))) for name, changes in CASES.items()]
(FIXTURES / "adapters.jsonl").write_text("\n".join(lines) + "\n")
patterns = dict(modules=MODULES, patterns=[[pattern, matches(pattern)] for pattern in PATTERNS])
(FIXTURES / "adapter-patterns.json").write_text(json.dumps(patterns) + "\n")
