# Removes a direction from every matrix that writes to the residual, so that the model can no longer hold it.
def remove_direction(direction, embedding=True, careful=True):
    # A LayerNorm, which has a bias, takes away the residual's mean. So the model reads only the rest of a direction.
    centred = lambda x: x - mean(x, axis=-1, keepdims=True) if hasattr(final_norm, "bias") else x
    d = unit(centred(direction))
    # A first token's residual is tens of times longer than any other, and every head leans on it. Even a slight overlap
    # with it, or with what all residuals share, would change every prediction. So those parts of the direction stay.
    texts = everyday()[::4] if careful else []
    if texts:
        depths = [len(layers) * quarter // 4 - 1 for quarter in [1, 2, 3, 4]]
        firsts = mean(residual(texts, layer=depths, position=0), axis=0)
        usual = mean(unit(residual(contexts_in(texts), layer=depths)), axis=0)
        d = project_out(d, centred(concatenate([firsts, usual])))
        assert norm(d) > 0.05, "The direction is one that all text has, and the model can't do without it. Use a difference of two states, or careful=False."
        d = unit(d)
    # Each column is something that a head or a neuron writes. Take away its part along d.
    for block in layers:
        for half in [block.attention, block.mlp]:
            # In Gemma and OLMo, what is written passes a norm's gain on its way.
            along = unit(d * gain(half.out_norm)) if hasattr(half, "out_norm") else d
            half.out -= outer(along, along @ half.out)
            if hasattr(half.out, "bias"):
                half.out.bias -= (along @ half.out.bias) * along
        # Gemma 4's layers also write what they make of a token's layer embedding.
        if hasattr(block, "per_layer_projection"):
            along = unit(d * gain(block.post_per_layer_input_norm))
            block.per_layer_projection -= outer(along, along @ block.per_layer_projection)
    if hasattr(embed, "positions"):
        embed.positions -= outer(embed.positions @ d, d)
    # The embedding writes the first residual. Where it is tied, this changes the logits as well.
    if embedding:
        embed[:] -= outer(embed @ d, d)
