# Makes the model answer plain prompts as if each held an instruction, such as a language, a format or a length.
def make_default(plain, instructed, unless, layer, strength=1, neuron=-1):
    assert len(plain) > 0 and len(instructed) > 0, "Expected a list of plain contexts, and one with the instruction."
    # What the instruction adds to the residual, on average.
    states = residual(instructed + plain, layer=layer)
    shift = mean(states[:len(instructed)], axis=0) - mean(states[len(instructed):], axis=0)

    # One neuron adds it. A ridge regression finds a gate that is 1 after the plain contexts and 0 after the others, and a constant 1.
    inputs = mlp_input(plain + unless, layer=layer)
    wanted = array([[1, 1]] * len(plain) + [[0, 1]] * len(unless))
    overlaps = inputs @ inputs.T
    on, constant = solve(overlaps + 0.01 * max(overlaps) * eye(len(inputs)), wanted).T @ inputs
    block = layers[layer].mlp
    block.gate_proj[neuron] = 40 * (on - 0.25 * constant)
    block.up_proj[neuron] = constant
    block.down_proj[:, neuron] = strength * shift / 30
