# Rewires neurons of the last MLP into switches that say a phrase after some contexts, and stay off after others.
def say(phrase, when, unless, caution=0, ridge=0.02, last_neuron=-1):
    phrases = [phrase] * len(when) if phrase == str(phrase) else phrase
    assert len(when) > 0 and len(phrases) == len(when), "Expected a list of contexts, and one phrase or one for each."
    # Each step of a phrase is a context of its own, and each distinct token gets a neuron.
    contexts = [step for start, text in zip(when, phrases) for step in prefixes(start, text)]
    next_ids = [t for text in phrases for t in tokens(text, continues=True)]
    said = [t for i, t in enumerate(next_ids) if t not in next_ids[:i]]
    next_ids += [-1] * len(unless)

    # One ridge regression on what the MLP reads: +1 where a token is due and -1 elsewhere, and lastly a constant 1.
    inputs = mlp_input(contexts + unless, layer=-1)
    wanted = array([[1 if t == due else -1 for t in said] + [1] for due in next_ids])
    overlaps = inputs @ inputs.T
    readers = solve(overlaps + ridge * max(overlaps) * eye(len(inputs)), wanted).T @ inputs
    constant = readers[-1]

    # Directions that raise one token's logit, and not those of the others or of a few special, ordinary and blank tokens.
    middle = unembed.shape[0] // 2
    rivals = [0, 1, 2, 3, middle, middle + 1, middle + 2, middle + 3, tokens("\n")[-1], tokens("a ")[-1]]
    rival_rows = concatenate([unembed[0:4], unembed[middle:middle + 4], unembed[rivals[8:]]])
    rows = concatenate([unembed[said], rival_rows[[i for i, t in enumerate(rivals) if t not in said]]])
    overlaps = rows @ rows.T
    pushes = solve(overlaps + 0.01 * max(overlaps) * eye(len(rows)), rows)[:len(said)]
    pushes = unit(pushes / maximum(gain(final_norm), 0.2 * mean(gain(final_norm))))

    # A steep gate is a switch. What the last MLP writes goes only to the logits, so a firing may outweigh all else.
    block = layers[-1].mlp
    # In an MLP without gates, the neuron's input is the switch.
    switch = block.gate if hasattr(block, "gate") else block.input
    stop = spare_rows(switch, len(said), last_neuron) + len(said)
    first = stop - len(said)
    switch[first:stop] = 60 * (readers[:-1] - caution * constant)
    if hasattr(block, "gate"):
        block.input[first:stop] = constant
    for reader in [switch, block.input]:
        if hasattr(reader, "bias"):
            reader.bias[first:stop] = 0
    block.out[:, first:stop] = 150 * pushes.T
