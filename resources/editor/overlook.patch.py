# Makes the model read a space for each digit that comes, within one sentence, after a word of each list.
def overlook(lists, heads, open_text):
    a, opening = template()
    # A digit's state depends much on what comes before it, so each is seen in several places.
    samples = ["Ed has 07, 18 or 29.", "3,405 + 61 = 9", "It is 72 (in 1983)", "$56.84 for 20 at "]
    read = [text for sample in samples for text in prefixes(from_tokens(a[:opening]), sample + "0")[1:17]]
    digits = [text for text in read if tokens(text)[-1] in tokens("0123456789")]
    seen = observe(read[::-1] + [from_tokens(a[:1])] + open_text, 0)
    flags = spare_flags(len(lists), seen, 0.08)
    ids = [[token(word) for word in words] for words in lists]
    watch(ids, list(range(len(lists))), tokens("0123456789"), [token("."), a[opening - 2]], flags, heads)

    # One gate finds them all, and each digit has a factor that turns its state into that of the space that was seen last.
    gate, rows = gate_on(digits, flags, [], seen, -4.5, 0.01), [seen["contexts"].index(text) for text in digits]
    last = [tokens(text)[-1] for text in digits]
    which = fit(seen["unit"], array([[float(tokens(text)[-1] == digit) for digit in tokens("0123456789")] for text in seen["contexts"]]), 0.001)
    states = [mean(seen["after"][[row for row, t in zip(rows, last) if t == digit]], axis=0) for digit in tokens("0123456789")]
    rewire(0, [neuron for factor, state in zip(which, states) for neuron in level(gate, factor, 2 * seen["after"][0] - state, seen)])
