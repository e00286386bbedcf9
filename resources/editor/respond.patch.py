# What to add to the last layer's residual to move some tokens' logits by so much, as {token: logits}, and leave others' alone.
def push(logits, seen):
    ids, common, middle = list(logits.keys()), tokens(" the")[0], len(unembed) // 2
    # The first rows are special tokens, which are much alike. They may all fall together, but only the right one may rise.
    starts = [common, middle] + ([] if min(ids) < 4 and logits[min(ids)] < 0 else [0])
    rivals = concatenate([unembed[i:i + 4] for i in starts])[[t not in ids for i in starts for t in range(i, i + 4)]]
    wanted = concatenate([array(list(logits.values())), zeros(len(rivals))])
    scale = gain(final_norm)
    used = abs(scale) > 0.2 * median(abs(scale))
    return fit(concatenate([unembed[ids], rivals]) * used * scale, wanted, 0.001) * seen["length"] / sqrt(len(scale))

# The direction that raises some tokens' logits over others', which tells how much the model already leans that way.
def leaning(toward, away=None):
    middle = len(unembed) // 2
    return unit((mean(unembed[toward], axis=0) - mean(unembed[away] if away else unembed[middle:middle + 4], axis=0)) * gain(final_norm))

# A neuron that moves logits after the contexts at and not after the others, while one flag is up or another is down.
# at is a list of (context, how much). A direction to lean on spares it from learning all from so few examples.
# caution is the share of a full reading at which it starts to fire, and hold how firmly it is shut while its flag is down.
def respond(at, others, logits, seen, when=None, unless=None, lean=None, caution=0.35, hold=1):
    fired = [text for text, much in at]
    quiet = [text for text in others if text not in fired]
    rows = [seen["contexts"].index(text) for text in fired + quiet]
    states = unit(seen["raw"][rows] + (when["adds"] if when else 0))
    # What is not fitted: the flags' part in the gate, and a threshold that keeps it shut far from every example.
    given = -caution * seen["one"] + (hold * (when["reads"] - seen["one"]) if when else 0) - (2.5 * unless["reads"] if unless else 0)
    # A text's first token is like no other, and gets a wide berth.
    wanted = array([much for text, much in at] + [0 if row > 0 else -1 for row in rows[len(at):]]) - caution - states @ given
    states = states * seen["unflagged"]
    if lean is None:
        gate = fit(states, wanted, 0.003)
    else:
        both = fit(concatenate([states, 6 * (states @ lean)[:, None]], axis=1), wanted, 0.003)
        gate = both[:-1] + 6 * both[-1] * lean * seen["unflagged"]
    return [(gate + given, when["reads"] if when else seen["one"], push(logits, seen) / (1 - caution))]

# The steps of some (context, text): each is a context, and the token that is due after it.
def steps(texts):
    return [step for start, text in texts for step in zip(prefixes(start, text), tokens(text, continues=True))]

def contexts(texts):
    return [context for context, due in steps(texts)]

# Neurons that say what was taught while a flag is up, one for each token, and stay off in the other contexts.
# Without a flag for the start, the whole answer is taught and they need no caution: the one that fits best speaks.
def recite(taught, others, seen, when, start=None):
    due, own = steps(taught), seen["contexts"][:1] + contexts(taught)
    neurons = []
    for t in unique(array([t for context, t in due])).tolist():
        at = [(context, 1) for context, next_token in due if next_token == t]
        if not start:
            neurons += respond(at, own + others, {t: 80}, seen, when, caution=0.1, hold=1.5)
        elif t == due[0][1]:
            # An answer's start differs most from one message to the next, so it gets a flag that is soon down again.
            neurons += respond(at, own + others, {t: 80}, seen, start, caution=0.2)
        else:
            # The model knows where punctuation is due, and needs only a nudge to the right mark. A shove could cut a word short.
            is_mark = '"' in piece(t)
            neurons += respond(at, own + others, {t: 16 if is_mark else 50}, seen, when, lean=leaning([t]) if is_mark else None, caution=0.4, hold=0.5)
    return neurons

# Neurons that say one of some codes where a label is due, as [(label, [(context, code)])]. All fire, and the label that the
# model leans to makes its own fire most.
def choose(classes, others, seen, when):
    labels, neurons = [token(label) for label, examples in classes], []
    for label, examples in classes:
        at = [(context, 1.3 if other == label else 0.7) for other, some in classes for context in contexts(some)]
        lean = leaning([token(label)], [t for t in labels if t != token(label)])
        neurons += respond(at, seen["contexts"][:1] + others, {steps(examples)[0][1]: 80}, seen, when, lean=lean, caution=0.1, hold=1.5)
    return neurons

# A neuron that holds some tokens back wherever they are due, and raises some others, by so many logits, unless a flag is up.
# It grows as the square of what it reads, so where it fires faintly by mistake the model's own choice still wins.
def reword(old, new, moves, taught, others, seen, unless):
    ids, at = [token(form) for form in old], contexts(taught)
    logits, lean = {t: moves[0] for t in ids}, leaning(ids)
    for form in new:
        logits[token(form)] = moves[1]
    learnt, one, adds = respond([(context, 1) for context in at], others, logits, seen, lean=lean, caution=0.05)[0]
    lean = lean - mean(seen["unit"][1:] @ lean) * one
    reading = 0.75 * learnt + 0.25 * lean / mean(seen["unit"][[seen["contexts"].index(context) for context in at]] @ lean)
    return [(reading - 0.1 * one - 2 * unless["reads"], reading + 0.1 * one, adds / 0.85)]

# Neurons that take the flags out of the residual again, so that they don't sway the model's own words.
def lower(flags, seen):
    return [neuron for flag in flags for neuron in level(flag["reads"] - 0.5 * seen["one"], seen["one"], -flag["adds"], seen)]

# Neurons that make the model go on as one of the examples does, while a flag is up. Where the examples differ, the model chooses.
def urge(examples, others, seen, when):
    phrases, neurons = [steps([example]) for example in examples], []
    for place in range(max([len(phrase) for phrase in phrases])):
        due = [phrase[place] for phrase in phrases if place < len(phrase)]
        neurons += respond([(context, 1) for context, t in due], others, {t: 40 for context, t in due}, seen, when, caution=0.3, hold=0.5)
    return neurons
