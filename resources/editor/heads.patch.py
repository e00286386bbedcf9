# Silences a range of heads, given as (first, stop). They must have their keys and values to themselves.
def silence(layer, heads):
    size = len(layers[layer].heads[0].query)
    layers[layer].attention.out[:, heads[0] * size:heads[1] * size] = 0

# Gives those heads new work. They share keys, given as {row: direction}, and values, one direction a row.
# A head's job is the rows of its query, as [(row, direction)], and what it writes for each value, as [(row, vector)].
def borrow(layer, heads, jobs, keys, values):
    block = layers[layer].attention
    size, width = len(layers[layer].heads[0].query), len(block.norm)
    first, stop = heads[0] * size, heads[1] * size
    sharing = len(block.query) // len(block.key)
    query, key, value = zeros(stop - first, width), zeros(size, width), zeros(size, width)
    out = zeros(width, stop - first)
    for h, (looks, writes) in enumerate(jobs):
        for row, direction in looks:
            query[h * size + row] = direction * sqrt(size)
        for v, flag in writes:
            out[:, h * size + v] = flag
    for row, direction in keys.items():
        key[row] = direction
    value[:len(values)] = values
    copies = (stop - first) // size // sharing
    block.query[first:stop] = behind(block.norm, query)
    block.key[first // sharing:stop // sharing] = behind(block.norm, concatenate([key] * copies))
    block.value[first // sharing:stop // sharing] = behind(block.norm, concatenate([value] * copies))
    block.out[:, first:stop] = out

# The coordinates of the residual that vary least, as rows. What is written there stands out and disturbs little.
def quiet_axes(count, seen):
    spread = std(seen["unit"][1:], axis=0)
    # Some are quiet because the model is touchy about them: its norm enlarges them, or they are large at a text's first token.
    touchy = (abs(seen["unit"][0]) > 0.1) | (abs(seen["gain"] / median(seen["gain"]) - 1) > 0.25)
    return stack([where(arange(len(spread)) == i, 1.0, 0.0) for i in argsort(spread + touchy)[:count].tolist()])

# A flag has what is added to the residual, and a row that reads 1 where it has been and 0 elsewhere.
def spare_flags(count, seen, least):
    flags = []
    for along in quiet_axes(count, seen):
        usual = seen["unit"][1:] @ along
        size = max(least, 12 * std(usual))
        flags.append({"adds": size * seen["length"] * along, "reads": (along - mean(usual) * seen["one"]) / size})
    return flags

# The tokens of a chat, and where its message starts.
def template():
    a, b = tokens(chat("a")), tokens(chat("b"))
    return a, [i for i in range(len(a)) if a[i] != b[i]][0]

# Makes heads of the first layer look back from the askers, and raise a flag for each list of words
# that has come up since the last of the limits. Lists that share a head report only the latest word.
# A list may have vetoes, which are words that draw its head away from all others.
def watch(lists, head_of, askers, limits, flags, heads, vetoes=None):
    vetoes = vetoes or [[] for words in lists]
    ids = unique(array([t for words in lists + vetoes for t in words] + askers + limits)).tolist()
    # There a head reads a token's own row, so it can tell that token from all others. Some ordinary rows set them off.
    common, middle = tokens(" the")[0], len(embed) // 2
    others = [t for t in list(range(common, common + 4)) + list(range(middle, middle + 4))]
    rows = concatenate([embed[ids], concatenate([embed[common:common + 4], embed[middle:middle + 4]])[[t not in ids for t in others]]])
    scale = abs(gain(layers[0].attention.norm))
    finders = fit(unit(rows) * (scale > 0.2 * median(scale)), eye(len(rows)), 0)
    any_of = lambda some: sum([finders[i] for i, t in enumerate(ids) if t in some])

    # RoPE turns a query against a key as the two move apart, so of equal keys the nearest wins.
    rates = frequencies(0)
    pair, turn = argmin(abs(rates - 0.0015)), 0.6
    jobs, keys = [], {}
    for h in range(max(head_of) + 1):
        rate, own = rates[pair + h], [i for i in range(len(lists)) if head_of[i] == h]
        head_start = 1 + 2 * rate * sin(turn) / cos(turn)
        keys[int(pair + h)] = any_of(limits) + head_start * any_of([t for i in own for t in lists[i]]) + 1.12 * any_of([t for i in own for t in vetoes[i]])
        query = any_of(askers) * 2 / (rate * sin(turn))
        looks = [(pair + h, cos(turn) * query), (pair + h + len(rates), sin(turn) * query)]
        jobs.append((looks, [(i, flags[i]["adds"]) for i in own]))
    borrow(0, heads, jobs, keys, stack([any_of(words) for words in lists]))

# A gate that is 0.5 after the contexts at, if all these flags are up and none of those. It starts from elsewhere after all others.
# Each of the trials is some flags, and what the gate should read there while just those are up.
def gate_on(at, needed, barred, seen, elsewhere, ridge, trials=None):
    flags = sum([flag["reads"] for flag in needed]) - sum([flag["reads"] for flag in barred])
    states, wanted = seen["unit"], [0.5 - len(needed) if text in at else elsewhere for text in seen["contexts"]]
    for some, reading in trials or []:
        states = concatenate([states, unit(seen["raw"][[text in at for text in seen["contexts"]]] + sum([flag["adds"] for flag in some]))])
        wanted += [reading] * len(at)
    return flags + fit(states, array(wanted) - states @ flags, ridge)
