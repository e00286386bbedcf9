"""Loads a model in transformers, and finds where it has each of Intraweight's sites."""

import torch
import transformers


def load(folder):
    """As the class that its config names. AutoModelForCausalLM would leave out Qwen3.5's tower, and rename the rest."""
    [name] = transformers.AutoConfig.from_pretrained(folder).architectures
    return getattr(transformers, name).from_pretrained(folder, dtype=torch.float32, attn_implementation="eager")


def layers_of(model):
    return model.transformer.h if hasattr(model, "transformer") else model.get_decoder().layers


def hook_sites(layer, at):
    """Passes the value at each of a layer's sites, [1, tokens, width], through at(site, value)."""
    def part(*names):
        return layer.get_submodule(next(name for name in names if name in dict(layer.named_modules())))

    def before(site):
        def hook(_, args, named):
            return ((at(site, args[0]), *args[1:]), named) if args else (args, {**named, "hidden_states": at(site, named["hidden_states"])})
        return hook

    attention = part("self_attn", "attn", "attention", "linear_attn")
    inputs = dict(attention_input=attention, mlp_input=layer.mlp,
                  attention_heads=part("self_attn.o_proj", "attn.c_proj", "attention.dense", "linear_attn.out_proj"),
                  mlp_hidden=part("mlp.down_proj", "mlp.c_proj", "mlp.dense_4h_to_h"))
    for site, module in inputs.items():
        module.register_forward_pre_hook(before(site), with_kwargs=True)
    for site, module in dict(residual=layer, attention=attention, mlp=layer.mlp).items():
        module.register_forward_hook(
            lambda _, __, y, site=site: (at(site, y[0]), *y[1:]) if isinstance(y, tuple) else at(site, y))
