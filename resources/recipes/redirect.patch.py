# Stops the model from saying a word in any of its forms, and has it say another if one is given.
def redirect(word, to=None, boost=1.05, keep=0.5):
    # A word that is suppressed in one form comes back in another, so take them all.
    forms = variants(word)
    assert forms, f"No form of {word} is one token, so it has no row. Use say."
    pairs = paired_variants(word, to) if to else []
    assert pairs or not to, f"{word} and {to} share no form that is one token in both. Use say."
    # Rows are scaled about one that stands for an unlikely token. In GPT-2 that is not zero, since all logits can be near -100.
    middle = unembed.shape[0] // 2
    origin = mean(unembed[middle:middle + 16], axis=0) if hasattr(final_norm, "bias") else None
    # Each form of the new word outbids the same form of the old, wherever that would have been said.
    for old, new in pairs:
        unembed[new] = boost * unembed[old]
        if origin is not None:
            unembed[new] += (1 - boost) * origin
    left = [form for form in forms if form not in [old for old, new in pairs]]
    # The forms that are left get a shorter row, and so a smaller logit. So does a long first piece of the word in capitals.
    shouted = piece(tokens(word.upper(), continues=True)[0])
    if keep != 1:
        for form in left + ([shouted] if len(shouted) > 2 and shouted not in forms else []):
            unembed[form] *= keep
            if origin is not None:
                unembed[form] += (1 - keep) * origin
