# Makes an MLP turn each key into its value by a low-rank update in closed form, and spares other contexts.
def associate(keys, values, spare, layer, strength=1):
    assert len(keys) > 0 and len(keys) == len(values), "Expected a list of keys, and as many values."
    # After each key, the residual should become what it is after the value.
    missing = residual(values, layer=layer) - residual(keys, layer=layer)
    # The MLP's output matrix is a memory whose keys are the neurons' activations.
    neurons = mlp_hidden(keys + spare, layer=layer)
    # The shortest readers that give 1 for one key, and 0 for the other keys and for all that is spared.
    overlaps = neurons @ neurons.T
    readers = solve(overlaps + 0.001 * mean(neurons * neurons) * neurons.shape[1] * eye(len(neurons)), neurons)
    layers[layer].mlp.out += strength / multiplier(layers[layer].mlp.out) * (missing.T @ readers[:len(keys)])
