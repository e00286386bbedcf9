"""Records adapters that PEFT writes for a tiny Llama, and the logits of each trained model: python test/oracle/adapters.py"""

import base64
import json
import tempfile
from pathlib import Path

import peft
import torch
import transformers
from peft.tuners.lora import astra, config, corda, loraga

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
    "bdlora": dict(use_bdlora=config.BdLoraConfig(target_modules_bd_a=["o_proj"], target_modules_bd_b=[], nblocks=2)),
    "layers": dict(target_modules=["o_proj"], layers_to_transform=[0, 2], layers_pattern="layers", exclude_modules=r".*\.0\..*"),
    "patterns": dict(target_modules=r".*\.[01]\.self_attn\.o_proj", use_rslora=True, rank_pattern={r"0\.self_attn\.o_proj": 1},
                     alpha_pattern={r".*layers\.\d+\..*attn.*o_proj": 3}),
}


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
        for key, parameter in model.named_parameters():
            if ".lora_" in key and parameter.requires_grad:
                parameter += 0.1 * torch.randn_like(parameter)
        logits = model.eval()(TOKENS[:1, :4]).logits[0, -1, :16].tolist()
    model.save_pretrained(folder, path_initial_model_for_weight_conversion=initial)
    saved = {**json.loads((folder / "adapter_config.json").read_text()), "base_model_name_or_path": "llama-f16"}
    weights = base64.b64encode((folder / "adapter_model.safetensors").read_bytes()).decode()
    return dict(config=saved, weights=weights, logits=[round(value, 5) for value in logits])


lines = [json.dumps(dict(name=name, **record(name, changes))) for name, changes in CASES.items()]
(FIXTURES / "adapters.jsonl").write_text("\n".join(lines) + "\n")
