# Touches every kind of tensor, with every operation, so that sparse and dense entries both occur.
embed[" saffron"] = embed[" cube"]
embed["I"] *= 0.5
embed[" silver"] = 1.05 * embed[" the"]
embed["The"] += 0.1 * embed["A"]
layers[3].mlp.down_proj[:, 100:140] = 0
layers[10].heads[2].o_proj *= 1.5
layers[20].mlp.up_proj += 0.3 * outer(unit(randn(len(layers[20].mlp.up_proj), seed=1)), embed[" cube"])
layers[12].input_layernorm *= 1.1
final_norm[:8] *= 0.9
