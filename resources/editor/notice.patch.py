# Marks a chat when the user's message has a word of each list in a case's "has", and none in its "lacks".
# A mark is written on a token of the template just before the answer, and is so large that it lasts through every layer.
def notice(cases, heads, prompt, open_text):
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
    watch([[token(word) for word in words] for words in lists], head_of, [a[-3]], [a[opening - 2]], flags, heads)

    # A mark is mostly that token's own state, which the model then hardly misses. The rest tells the cases apart.
    marks = unit(unit(seen["after"][0]) + 0.25 * unit(randn(len(cases), len(final_norm), seed=1)))
    flag_of = lambda words: flags[lists.index(words)]
    gates = [gate_on(at, [flag_of(words) for words in case["has"]], [flag_of(case["lacks"])] if case["lacks"] else [], seen, -8, 0.0005)
             for case in cases]
    rewire(0, [(gate, seen["one"], 60000 * mark) for gate, mark in zip(gates, marks)])
    return marks

# Makes heads of the last layer raise a flag for each span: so many tokens after the mark of any of these cases.
# At other times they rest on the text's first token, which must be the first of the contexts seen.
# A flag's size is its share of the residual's length. A large one is surer, and a small one leaves the model its own words.
def remember(marks, spans, size, seen, heads):
    count = len(marks)
    states = concatenate([marks, seen["unit"]])
    finders = fit(states, eye(len(states))[:, :count + 1], 0.0001)
    flags = spare_flags(len(spans), seen, size)

    # A mark's score falls with its distance, and passes that of the first token when the span is over.
    rates = frequencies(-1)
    pair, slowest, rest = int(argmin(abs(rates - 0.00035))), len(rates) - 1, 0.05
    query = 2 * seen["one"] / rates[pair]
    lengths = unique(array([length for cases, length in spans])).tolist()
    jobs = []
    for length in lengths:
        turn = arccos(rest) - rates[pair] * (length + 3)
        looks = [(pair, cos(turn) * query), (pair + len(rates), sin(turn) * query), (slowest, rest * query)]
        jobs.append((looks, [(i, flags[i]["adds"]) for i, span in enumerate(spans) if span[1] == length]))
    keys = {pair: sum(finders[:count], axis=0), slowest: finders[count]}
    borrow(-1, heads, jobs, keys, stack([sum(finders[cases], axis=0) for cases, length in spans]))
    seen["unflagged"] = sum([flag["adds"] for flag in flags]) == 0
    return flags
