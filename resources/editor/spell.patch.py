# Makes the model say a set answer after each mark, token by token, whatever it would have said.
# A late head raises a large flag for as long as an answer lasts, and four heads of a later layer tell how far it has got.
# Each is given as (layer, heads). There is a neuron for each place in an answer, which adds the output row of the token due there.
def spell(marks, answers, ordinary, timer, dial, stop):
    answers = [tokens(answer + end_of_turn(), continues=True) for answer in answers]
    count, places = len(answers), max([len(answer) for answer in answers])
    before, seen = [summarise(ordinary, residual(ordinary, layer=layer - 1), layer) for layer, heads in [timer, dial]]
    axes = quiet_axes(5 + count, seen)
    running, hands, chosen = axes[0], axes[1:5], axes[5:]
    large = 60 * seen["length"]
    spans = [(list(range(count)), places + 2)] + [([i], places + 2) for i in range(count)]
    time_spans(timer[0], timer[1], marks, spans, [large * running] + [large / 12 * axis for axis in chosen], before)

    # It reads about 1 in an ordinary state, and next to nothing once the flag has drowned that out.
    idle = seen["one"] * (sum(axes, axis=0) == 0)
    readings = clock(dial[0], dial[1], marks, places, running, idle, large * hands, seen)

    # A gate reads 1 at its own place and at most 0 at any other, where the flag's own size is 1.
    gates = []
    for place in range(places):
        toward = unit(readings[place] - 0.5)
        likeness = readings @ toward
        rival = max([likeness[other] for other in range(places) if other != place])
        gates.append(concatenate([toward, array([-rival, -0.5])]) / (likeness[place] - rival))

    # Answers that agree on a token share its neuron. If a message has several marks, the first one's answer is loudest.
    due = []
    for place in range(places):
        said = [answer[place] if place < len(answer) else None for answer in answers]
        due += [(place, t, [0.3 ** i * (said[i] == t) for i in range(count)]) for n, t in enumerate(said) if t is not None and t not in said[:n]]
    end = token(end_of_turn())
    due = [one for one in due if one[1] != end] + [one for one in due if one[1] == end]
    words = [t for place, t, loudness in due if t != end]

    block, first = layers[dial[0]].mlp, stop - len(due)
    block.gate[first:stop] = 0
    block.gate[first:stop] += 60 * stack([gates[place] for place, t, loudness in due]) @ behind(block.norm, concatenate([hands, stack([running, idle])]))
    block.input[first:stop] = 0
    block.input[first:stop] += 300 * large * array([loudness for place, t, loudness in due]) @ behind(block.norm, chosen)
    copy_to_columns(block.out, first, unembed, words)
    block.out[:, first + len(words):stop] = stack([4 * unit(push({end: 1}, seen))] * (len(due) - len(words))).T

# Four heads that share their attention between the mark and the text's first token, in a measure that RoPE makes swing
# with the distance from the mark. Two go round quickly and two slowly, as a clock's hands do. It gives their readings at each place.
def clock(layer, heads, marks, places, running, idle, hands, seen):
    marked, resting = finders_of(marks, seen)
    marked, rates = sum(marked, axis=0), frequencies(layer)
    quick, slow, still = int(argmin(abs(rates - 0.7))), int(argmax(rates < 6.28 / (places + 10))), len(rates) - 1
    swing, turns = 1.5, [(pair, phase) for pair in [quick, slow] for phase in [0, 1.5708]]
    # Both tokens stand far above all others. While the flag is down, the first token stands far above the mark too.
    level = [(still, 20 * running + 100 * idle), (still - 1, 14 * (running / 60 - idle))]
    jobs = [([(pair, swing * cos(phase) * running), (pair + len(rates), swing * sin(phase) * running)] + level, [(0, hand)])
            for (pair, phase), hand in zip(turns, hands)]
    borrow(layer, heads, jobs, {quick: marked, slow: marked, still: marked + resting, still - 1: marked}, stack([marked]))
    # An answer's first token is predicted two tokens after the mark.
    return array([[1 / (1 + exp(-swing * cos(phase + rates[pair] * (place + 2)))) for pair, phase in turns] for place in range(places)])
