"""What the still-image models share.

Everything here takes one planar image, [row, channel, column], with values from 0 to 1. Batches
come from `jax.vmap`.
"""
