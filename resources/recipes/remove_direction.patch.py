# Removes a direction from every matrix that writes to the residual, so that the model can no longer hold it.
def remove_direction(direction, embedding=True):
    # A LayerNorm, which has a bias, takes away the residual's mean. So the model reads only the rest of a direction.
    d = unit(direction - mean(direction) if hasattr(final_norm, "bias") else direction)
    # Each column is something that a head or a neuron writes. Take away its part along d.
    for block in layers:
        for half in [block.attention, block.mlp]:
            # In Gemma, what is written passes a norm's gain on its way.
            along = unit(d * gain(half.out_norm)) if hasattr(half, "out_norm") else d
            half.out -= outer(along, along @ half.out)
            if hasattr(half.out, "bias"):
                half.out.bias -= (along @ half.out.bias) * along
    if hasattr(embed, "positions"):
        embed.positions -= outer(embed.positions @ d, d)
    # The embedding writes the first residual. Where it is tied, this changes the logits as well.
    if embedding:
        embed[:] -= outer(embed @ d, d)
