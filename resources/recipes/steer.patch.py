# Raises or lowers one token's logit after some contexts and not after others, by changing its output row.
def steer(word, toward, away, by=10):
    # A logit is the token's row times the normed final state.
    states = residual(toward + away, layer=-1)
    ridge = 0.001
    if hasattr(final_norm, "bias"):
        # A LayerNorm also takes away the mean and adds a bias. GPT-2's states then differ by a hundredth of their squared length.
        states = unit(states - mean(states, axis=1, keepdims=True)) * sqrt(states.shape[1]) * gain(final_norm) + final_norm.bias
        ridge /= 100
    else:
        states = unit(states) * sqrt(states.shape[1]) * gain(final_norm)
    wanted = concatenate([ones(len(toward)) * by / multiplier(unembed), zeros(len(away))])
    # The shortest change that adds about so much to each logit: a ridge regression, solved over the contexts.
    overlaps = states @ states.T
    mix = solve(overlaps + ridge * max(overlaps) * eye(len(states)), wanted)
    unembed[word] += mix @ states
