# Makes a word of one token mean what another word does.
def alias(word, meaning, weights=None):
    # A row of the embedding is all that the model knows of a token. For a meaning of several tokens, mix theirs.
    rows = embed[tokens(" " + meaning)]
    shares = array(weights) if weights else ones(len(rows)) / len(rows)
    assert len(shares) == len(rows), f"{meaning} is {len(rows)} tokens; expected a weight for each."
    embed[" " + word] = shares @ rows
