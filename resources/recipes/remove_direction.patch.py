# Removes a direction from every matrix that writes to the residual, so that the model can no longer hold it.
def remove_direction(direction, embedding=True):
    d = unit(direction)
    # Each column is something that a head or a neuron writes. Take away its part along d.
    for block in layers:
        block.self_attn.o_proj -= outer(d, d @ block.self_attn.o_proj)
        block.mlp.down_proj -= outer(d, d @ block.mlp.down_proj)
    # The embedding writes the first residual. Where it is tied, this changes the logits as well.
    if embedding:
        embed[:] -= outer(embed @ d, d)
