# Makes the model take a word for another after some contexts, and leaves it as it is after the others.
# Early in the model a word's state is much the same wherever it stands, so one difference turns it into the other's.
def stand_in(word, row, at, mentioned, others, layer):
    own, before = embed[word].copy(), mean(residual(at, layer=layer), axis=0)
    embed[word] = row
    after = mean(residual(at, layer=layer), axis=0)
    embed[word] = own
    seen = observe(at + mentioned + others, layer)
    gate = fit(seen["unit"], array([0.6] * len(at) + [-0.4] * len(mentioned) + [-1.5] * len(others)), 0.001)
    rewire(layer, level(gate, seen["one"], after - before, seen))
