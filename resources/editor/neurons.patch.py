# Rows whose product with each of the states is about the wanted value, by ridge regression.
def fit(states, wanted, ridge):
    overlaps = states @ states.T
    return solve(overlaps + ridge * mean(diag(overlaps)) * eye(len(states)), wanted).T @ states

# The states that a layer's MLP reads after each context, before its norm.
def observe(contexts, layer):
    if layer == 0:
        after = residual(contexts, layer=0)
        states = after - mlp(contexts, layer=0)
    else:
        # While its norm is 0 the MLP adds nothing, so the layer's output is what it would read. That halves what must be captured.
        weights = layers[layer].mlp.norm[:].copy()
        layers[layer].mlp.norm[:] = 0
        after, states = None, residual(contexts, layer=layer)
        layers[layer].mlp.norm[:] = weights
    seen = summarise(contexts, states, layer)
    seen["after"] = after
    return seen

# What a circuit needs to know of some states. "one" is a row that reads about 1 in any of them.
def summarise(contexts, states, layer):
    return {"contexts": contexts, "raw": states, "unit": unit(states), "length": median(norm(states, axis=1)),
            "gain": abs(gain(layers[layer].mlp.norm)), "one": fit(unit(states), ones(len(states)), 0.01)}

# Rows that read the residual's direction, as weights that stand behind a norm.
def behind(norm_weights, rows):
    scale = gain(norm_weights)
    return rows / where(abs(scale) > 1e-9, scale, 1) / sqrt(len(scale))

# A neuron is a gate, a factor and a vector. Where its gate reads above 0, it adds the product of the three to the residual.
# These take the place of a layer's last neurons before stop.
def rewire(layer, neurons, stop=None):
    block, steep = layers[layer].mlp, 60
    stop = stop or len(block.gate)
    first = stop - len(neurons)
    block.out[:, first:stop] = stack([adds for gate, factor, adds in neurons]).T / steep
    block.gate[first:stop] = behind(block.norm, steep * stack([gate for gate, factor, adds in neurons]))
    block.input[first:stop] = behind(block.norm, stack([factor for gate, factor, adds in neurons]))

# Two neurons that add the same however far a gate opens, since the second takes back all that the first adds beyond 0.2.
def level(gate, factor, adds, seen):
    return [(gate, factor, adds / 0.2), (gate - 0.2 * seen["one"], factor, -adds / 0.2)]
