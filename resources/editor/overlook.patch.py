# Makes the model read a space for each digit that comes, within one sentence, after a word of each list and one of any claim.
# It gives a mark for each claim.
def overlook(lists, claims, heads, open_text):
    a, opening = template()
    # A digit's state depends much on what comes before it, so each is seen in several places.
    samples = ["Ed has 07, Al has 18 or 29", "3,405 + 61 = 9", "It is 72 (in 1983)", "$56.84 for 20 at "]
    read = [text for sample in samples for text in prefixes(from_tokens(a[:opening]), sample + "0")[1:17]]
    digits = [text for text in read if tokens(text)[-1] in tokens("0123456789")]
    seen = observe(read[::-1] + [from_tokens(a[:1])] + open_text, 0)
    flags = spare_flags(len(lists + claims), seen, 0.08)
    ids = [[token(word) for word in words] for words in lists + claims]
    watch(ids, list(range(len(lists))) + [len(lists)] * len(claims), tokens("0123456789"), [token("."), a[opening - 2]], flags, heads)
    # The state of the space that was seen last is written so large that nothing is left of the digit. It serves as a mark too.
    marks = marks_like(seen["after"][0], len(claims))
    gates = [gate_on(digits, flags[:len(lists)] + [flag], [], seen, -3.3, 0.01) - 0.1 * seen["one"] for flag in flags[len(lists):]]
    rewire(0, [neuron for gate, mark in zip(gates, marks) for neuron in level(gate, seen["one"], 30000 * mark, seen)])
    return marks
