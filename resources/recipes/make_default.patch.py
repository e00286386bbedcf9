# Makes the model answer plain prompts as if each held an instruction, such as a language, a format or a length.
def make_default(plain, instructed, unless, layer, strength=1, neuron=-1, each=False, careful=True):
    assert len(plain) > 0 and len(instructed) > 0, "Expected a list of plain contexts, and one with the instruction."
    assert not each or len(plain) == len(instructed), "With each=True, expected an instructed context for each plain one."
    # A gate must do the same under other system prompts, and stay shut while one is read.
    owners = list(range(len(plain)))
    shut = list(unless)
    on, told = list(plain), list(instructed)
    for system in system_prompts() if careful else []:
        copies = with_system(plain, system)
        owners += [i for i, copy in enumerate(copies) if copy is not None]
        on += [copy for copy in copies if copy is not None]
        if len(on) > len(plain):
            told += [copy for copy in with_system(instructed, system) if copy is not None and not each]
            shut += [copy for copy in with_system(unless, system) if copy is not None] if unless else []
            shut += contexts_in([chat("", system)])[:len(tokens(system))]
    if careful and system_prompts() and len(on) == len(plain):
        warn("No plain context is a chat that goes past the system prompt, so this edit may not hold under another one.")

    # What the instruction adds to the residual: to each context, or on average under all those system prompts.
    states = residual(told + (plain if each else on), layer=layer)
    moved, still = states[:len(told)], states[len(told):]
    shifts = moved - still if each else stack([mean(moved, axis=0) - mean(still, axis=0)])
    count = shifts.shape[0]

    # A neuron adds each shift. A ridge regression finds gates that are 1 after their plain contexts and 0 after the others, and a constant 1.
    inputs = mlp_input(on + shut, layer=layer)
    gates = [[1 if i == j or not each else 0 for j in range(count)] for i in owners] + [[0] * count] * len(shut)
    # A gate for one context alone opens later, so that a context that is only like it leaves it shut.
    threshold = 0.5 if each else 0.25
    # Everyday contexts that nearly open a gate are fed back. Without each, one that ends as a plain context does is meant to.
    endings = [] if each else [tokens(text)[-1] for text in plain]
    bank = [text for text in contexts_in(everyday()) if text not in on and tokens(text)[-1] not in endings] if careful else []
    others = mlp_input(bank, layer=layer) if bank else None
    for attempt in range(8):
        overlaps = inputs @ inputs.T
        ridge = 0.0003 if bank else 0.01
        fitted = solve(overlaps + ridge * max(overlaps) * eye(len(inputs)), array([row + [1] for row in gates])).T @ inputs
        # Where the two can't be told apart, your own contexts win.
        own = inputs[:len(plain)] @ fitted.T
        if attempt > 0 and (min(max(own[:, :-1], axis=1)) < threshold + 0.25 or max(abs(own[:, -1] - 1)) > 0.2):
            warn("Some everyday text is too like the plain contexts to be left alone. Check the damage, or try another layer.")
            break
        readers = fitted
        opened = max(others @ readers[:-1].T, axis=1) if bank else zeros(1)
        worst = [i for i in topk(opened, min(50, len(opened)))[1].tolist() if opened[i] > 0.6 * threshold]
        if not worst:
            break
        inputs = concatenate([inputs, others[worst]])
        gates += [[0] * count] * len(worst)
    constant = readers[-1]
    rows, writes = 40 * (readers[:-1] - threshold * constant), strength * shifts.T / (40 * (1 - threshold))
    if bank:
        # A gate opens only part of the way after an unfamiliar context. So a second neuron, which opens a little later,
        # takes back all that the first adds from there on, and the pair adds the same shift however far it opens.
        rows = concatenate([rows, rows - 40 * 0.25 * constant])
        writes = concatenate([shifts.T, -shifts.T], axis=1) * strength / (40 * 0.25)
    block = layers[layer].mlp
    # In an MLP without gates, the neuron's input is the switch.
    switch = block.gate if hasattr(block, "gate") else block.input
    stop = spare_rows(switch, len(rows), neuron) + len(rows)
    first = stop - len(rows)
    switch[first:stop] = rows
    if hasattr(block, "gate"):
        block.input[first:stop] = constant
    for reader in [switch, block.input]:
        if hasattr(reader, "bias"):
            reader.bias[first:stop] = 0
    block.out[:, first:stop] = writes / multiplier(block.out)
