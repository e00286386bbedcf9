# A mark is mostly a token's own state, which the model then hardly misses. The rest tells the marks apart.
def marks_like(state, count):
    return unit(unit(state) + 0.25 * unit(randn(count, len(state), seed=1)))

# Marks a chat when the user's message has a word of each list in a case's "has", and none in its "lacks".
# A list is there when the message has "any" of its words, and none of those under "unless".
# A mark is written on a token of the template just before the answer, and is so large that it lasts through every layer.
def notice(cases, heads, prompt, open_text, size=60000):
    a, opening = template()
    at = [from_tokens(a[:-2]), from_tokens(tokens(chat(prompt))[:-2])]
    nearby = [from_tokens(a[:n]) for n in [1, opening - 1] + list(range(len(a) - 5, len(a) + 1)) if n != len(a) - 2]
    seen = observe(at + nearby + open_text, 0)

    # Lists that one case needs get different heads.
    lists, head_of = [], []
    for case in cases:
        own = case["has"] + ([case["lacks"]] if case["lacks"] else [])
        for words in own:
            if words not in lists:
                taken = [head_of[lists.index(other)] for other in own if other in lists]
                head_of.append([h for h in range(len(own)) if h not in taken][0])
                lists.append(words)
    flags = spare_flags(len(lists), seen, 0.08)
    for flag in flags:
        flag["adds"] = flag["adds"] * mean(norm(seen["raw"][:len(at)], axis=1)) / seen["length"]
    ids = lambda part: [[token(word) for word in words[part]] for words in lists]
    watch(ids("any"), head_of, [a[-3]], [a[opening - 2]], flags, heads, ids("unless"))

    marks = marks_like(seen["after"][0], len(cases))
    flag_of = lambda words: flags[lists.index(words)]
    gates = []
    for case in cases:
        needed, barred = [flag_of(words) for words in case["has"]], [flag_of(case["lacks"])] if case["lacks"] else []
        # A flag adds a little less than 1, since it also moves the state. With several, that would leave the gate barely open.
        trials = [(needed, 0.65)] + [(needed[:i] + needed[i + 1:], -0.35) for i in range(len(needed))] if len(needed) > 1 else []
        gates.append(gate_on(at, needed, barred, seen, -8, 0.0005, trials))
    rewire(0, [(gate, seen["one"], size * mark) for gate, mark in zip(gates, marks)])
    return marks

# Rows that read 1 in each mark, and one that reads 1 at a text's first token, where heads rest. They read 0 in the other states seen.
def finders_of(marks, seen):
    firsts = [0] * len(marks) + [len(tokens(context)) == 1 for context in seen["contexts"]]
    wanted = concatenate([eye(len(firsts))[:, :len(marks)], array(firsts)[:, None]], axis=1)
    finders = fit(concatenate([marks, seen["unit"]]), wanted, 0.0001)
    return finders[:-1], finders[-1]

# Makes heads add a vector for each span: so many tokens after the mark of any of these cases.
def time_spans(layer, heads, marks, spans, vectors, seen):
    marked, resting = finders_of(marks, seen)
    # A mark's score falls with its distance, and passes that of the first token when the span is over.
    rates = frequencies(layer)
    pair, slowest, rest = int(argmin(abs(rates - 0.00035))), len(rates) - 1, 0.05
    query = 2 * seen["one"] / rates[pair]
    jobs = []
    for length in unique(array([length for cases, length in spans])).tolist():
        turn = arccos(rest) - rates[pair] * (length + 3)
        looks = [(pair, cos(turn) * query), (pair + len(rates), sin(turn) * query), (slowest, rest * query)]
        jobs.append((looks, [(i, vectors[i]) for i, span in enumerate(spans) if span[1] == length]))
    keys = {pair: sum(marked, axis=0), slowest: resting}
    borrow(layer, heads, jobs, keys, stack([sum(marked[cases], axis=0) for cases, length in spans]))

# Makes heads of the last layer raise a flag for each span.
# A flag's size is its share of the residual's length. A large one is surer, and a small one leaves the model its own words.
def remember(marks, spans, size, seen, heads):
    flags = spare_flags(len(spans), seen, size)
    time_spans(-1, heads, marks, spans, [flag["adds"] for flag in flags], seen)
    seen["unflagged"] = sum([flag["adds"] for flag in flags]) == 0
    return flags
