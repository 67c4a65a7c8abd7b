"""The quickstart with attention as its interaction, and one more term in its loss.

    python -m experiments.main --config=examples/attention.py

docs/extending.md explains it.
"""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float
from ml_collections import ConfigDict

import experiments
from gswm_jax.layers import MLP
from gswm_jax.models.gswm import Actors, GSWMConfig
from gswm_jax.models.gswm.interaction import scaled_motion
from gswm_jax.models.gswm.losses import Bound
from gswm_jax.models.gswm.sequences import Video
from gswm_jax.presence import is_present


class AttentionInteraction(nn.Module):
    """Each object attends to the others that are present, as seen from where it stands."""

    config: GSWMConfig
    heads: int = 4

    @nn.compact
    def __call__(
        self, actors: Actors, others: Actors, is_self: Bool[Array, "object other"]
    ) -> Float[Array, "object embedding"]:
        config = self.config

        def embed(group: Actors, name: str) -> Array:
            parts = [group.objects.vector(), scaled_motion(config, group.objects), group.hidden]
            mlp = MLP(config.hidden_size, config.embedding_size, config.dtype, name=name)
            return mlp(jnp.concatenate(parts, axis=-1))

        own = embed(actors, "own")
        offsets = others.objects.position - actors.objects.position[:, None]
        place = MLP(config.hidden_size, config.embedding_size, config.dtype, name="place")
        seen = embed(others, "other") + place(offsets)

        visible = is_present(others.objects.presence) & ~is_self
        attention = nn.MultiHeadDotProductAttention(self.heads, name="attention")
        company = attention(own[:, None], seen, mask=visible[:, None, None])[:, 0]
        # With everything masked, attention would average over the empty slots.
        return own + jnp.where(visible.any(axis=-1, keepdims=True), company, 0)


def steady_appearance(bound: Bound, video: Video) -> Float[Array, " batch"]:
    """Charges an object for changing its looks between frames."""
    objects = bound.scene.objects.by_slot()
    stays = is_present(objects.presence[:, 1:]) & (objects.id[:, 1:] == objects.id[:, :-1])
    change = (jnp.diff(objects.what, axis=1) ** 2).sum(axis=-1)
    return 10 * (stays * change).sum(axis=(1, 2))


def get_config() -> ConfigDict:
    config = experiments.get_config("quickstart")
    config.parts = (AttentionInteraction,)
    config.model.interaction = "AttentionInteraction"
    config.model.what_step = 0.2  # the quickstart holds appearance fixed
    config.losses = (steady_appearance,)
    return config
