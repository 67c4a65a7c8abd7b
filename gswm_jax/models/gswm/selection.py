"""Selection: the objects of highest presence go on."""

import jax
import jax.numpy as jnp

from gswm_jax.models.gswm.objects import Flag, Objects, Percept, Slots, take


def select(candidates: Objects, propagated: Slots, discovered: Flag) -> Percept:
    """Keeps as many objects as there are slots, in order of presence."""
    old = propagated.objects
    cells, slots = len(candidates.presence), len(old.presence)
    ranking = jnp.concatenate([jnp.where(discovered, candidates.presence, -1), old.presence])
    _, source = jax.lax.top_k(jax.lax.stop_gradient(ranking), slots)
    objects = take(jax.tree.map(lambda *both: jnp.concatenate(both), candidates, old), source)

    # Survivors keep their slots, and the n-th newcomer takes the n-th free one.
    is_new = source < cells
    is_free = ~((objects.slot == jnp.arange(slots)[:, None]) & ~is_new).any(axis=-1)
    free_slot = (jnp.cumsum(is_free) < jnp.cumsum(is_new)[:, None]).sum(axis=-1)
    objects = objects.replace(slot=jnp.where(is_new, free_slot, objects.slot))
    return Percept(objects, source, candidates, propagated)
