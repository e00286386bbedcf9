# Rewires neurons into switches that say a phrase after some contexts, and stay off after others and in everyday text.
def say(phrase, when, unless, caution=0, ridge=0.02, last_neuron=-1, careful=True):
    phrases = [phrase] * len(when) if phrase == str(phrase) else phrase
    assert len(when) > 0 and len(phrases) == len(when), "Expected a list of contexts, and one phrase or one for each."
    # Each step of a phrase is a context of its own, with the token that is due there.
    steps = [(i, step, due) for start, text in zip(when, phrases)
             for i, (step, due) in enumerate(zip(prefixes(start, text), tokens(text, continues=True)))]
    taught = [step for i, step, due in steps]
    far = [text for text in contexts_in(everyday()) if text not in taught] if careful else []
    near = [text for text in contexts_in(near_misses(when)) if text not in taught] if far else []
    if careful and not far:
        warn("An episode has no budget to fit say on everyday text, so it may fire there. Check it, or pass careful=False.")

    # A phrase's first token gets its switches a few layers early. What they write is then there for attention to read,
    # so the later switches can tell a phrase that was begun here from the same words said by chance.
    early = max(0, len(layers) - 4)
    stages = [(-1, steps)]
    if far:
        stages = [(early, [step for step in steps if step[0] == 0]), (-1, [step for step in steps if step[0] > 0])]
        others = mlp_input(near + far, layer=[early, -1])
        # Only a near miss that ends as one of the contexts does may come close to firing.
        endings = [tokens(start)[-1] for start in when]
        margins = array([-1 if tokens(text)[-1] in endings else -3 for text in near] + [-3] * len(far))

    for stage, (layer, own) in enumerate([stage for stage in stages if stage[1]]):
        # Each distinct token gets a neuron. The other stage's steps are contexts in which it stays off.
        next_ids = [step[2] if step in own else -1 for step in steps] + [-1] * len(unless)
        said = [t for i, t in enumerate(next_ids) if t >= 0 and t not in next_ids[:i]]

        # One ridge regression on what the MLP reads: +1 where a token is due and -1 elsewhere, and lastly a constant 1.
        inputs = mlp_input(taught + unless, layer=layer)
        wanted = array([[1 if t == due else -1 for t in said] + [1] for due in next_ids])
        overlaps = inputs @ inputs.T
        readers = solve(overlaps + ridge * max(overlaps) * eye(len(inputs)), wanted).T @ inputs
        constant = readers[-1]

        # Fit each switch again, feeding back the contexts where it fires or comes close.
        for k in range(len(said) if far else 0):
            states = concatenate([inputs, others[:, stage]])
            goal = concatenate([wanted[:, k], margins])
            chosen = list(range(len(inputs)))
            for attempt in range(20):
                rows = states[chosen]
                overlaps = rows @ rows.T
                readers[k] = solve(overlaps + ridge / 20 * max(overlaps) * eye(len(rows)), goal[chosen]) @ rows
                reading = states @ readers[k]
                short = (goal - reading) * sign(goal)
                worst = [i for i in topk(short, min(100, len(short)))[1].tolist() if short[i] > 0.1 and i not in chosen][:40]
                if not worst and all(short[chosen] > 0):
                    break
                chosen = [i for i in chosen if short[i] > 0] + worst
            # Where the two can't be told apart, your own contexts win.
            lift = max(0, 0.3 - min(reading[goal > 0]))
            readers[k] += lift * constant
            if max(reading[goal < 0]) + lift > caution:
                example = (taught + unless + near + far)[argmax(where(goal < 0, reading, -1000))]
                warn(f"say also fires {piece(said[k])!r} after {str(example)[-80:]!r}. Add wordings to when that set yours apart.")

        # Directions that raise one token's logit, and not those of the others or of a few special, ordinary and blank tokens.
        middle = unembed.shape[0] // 2
        rivals = [0, 1, 2, 3, middle, middle + 1, middle + 2, middle + 3, tokens("\n")[-1], tokens("a ")[-1]]
        rival_rows = concatenate([unembed[0:4], unembed[middle:middle + 4], unembed[rivals[8:]]])
        rows = concatenate([unembed[said], rival_rows[[i for i, t in enumerate(rivals) if t not in said]]])
        overlaps = rows @ rows.T
        pushes = solve(overlaps + 0.01 * max(overlaps) * eye(len(rows)), rows)[:len(said)]
        pushes = unit(pushes / maximum(gain(final_norm), 0.2 * mean(gain(final_norm))))

        # A steep gate is a switch, and what it writes outweighs all else on the way to the logits.
        block = layers[layer].mlp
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
