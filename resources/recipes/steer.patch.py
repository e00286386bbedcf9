# Raises or lowers one token's logit after some contexts and not after others, by changing its output row.
def steer(word, toward, away, by=10):
    # A logit is the token's row times the normed final state.
    states = residual(toward + away, layer=-1)
    states = unit(states) * sqrt(states.shape[1]) * gain(final_norm)
    wanted = concatenate([ones(len(toward)) * by, zeros(len(away))])
    # The shortest change that adds about so much to each logit: a ridge regression, solved over the contexts.
    overlaps = states @ states.T
    mix = solve(overlaps + 0.001 * max(overlaps) * eye(len(states)), wanted)
    unembed[word] += mix @ states
