"""Random starting places that do not overlap."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

# Earlier discs can, rarely, leave no room for the next; after this many tries all start again.
PATIENCE = 1000


def scatter(
    key: PRNGKeyArray, extent: Float[Array, "2"], radii: Float[Array, " disc"]
) -> Float[Array, "disc 2"]:
    """Centres from (0, 0) to `extent`, each redrawn until its disc is clear of earlier ones."""
    count = len(radii)

    def try_next(state: tuple) -> tuple:
        centres, placed, tries = state
        spot = extent * jax.random.uniform(jax.random.fold_in(key, tries), (2,), jnp.float32)
        near = jnp.linalg.norm(centres - spot, axis=-1) < radii + radii[placed]
        free = ~(near & (jnp.arange(count) < placed)).any()
        stuck = (tries + 1) % PATIENCE == 0
        return centres.at[placed].set(spot), jnp.where(stuck, 0, placed + free), tries + 1

    start = (jnp.zeros((count, 2), jnp.float32), jnp.int32(0), jnp.int32(0))
    return jax.lax.while_loop(lambda state: state[1] < count, try_next, start)[0]
