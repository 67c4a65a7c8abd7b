"""Propagation: moving known objects on by one frame, seen or imagined."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from gswm_jax import geometry
from gswm_jax.distributions import bernoulli_kl, relaxed_bernoulli
from gswm_jax.errors import InputError
from gswm_jax.layers import MLP
from gswm_jax.models.gswm.beliefs import (
    SURVIVING_LOGIT,
    Belief,
    BeliefMLP,
    KLs,
    attribute_kls,
    calm_gaussian,
    no_kls,
)
from gswm_jax.models.gswm.branches import Branches, on_branch
from gswm_jax.models.gswm.colours import colour_match
from gswm_jax.models.gswm.config import GSWMConfig
from gswm_jax.models.gswm.noise import ObjectNoise
from gswm_jax.models.gswm.objects import Objects, Slots, split_attributes


def glimpses(
    config: GSWMConfig,
    image: Float[Array, "height channel width"],
    objects: Objects,
    margin: float | Float[Array, "object 2"],
) -> Float[Array, "object side side channel"]:
    """What lies in each object's box, enlarged by the margin."""
    boxes = jnp.concatenate([objects.size + margin, objects.position], axis=-1)
    size = (config.glimpse_size, config.glimpse_size)
    return geometry.from_planar(jax.vmap(lambda box: geometry.crop(image, box, size))(boxes))


class Propagation(nn.Module):
    config: GSWMConfig
    encoder_class: type[nn.Module]
    prior_class: type[nn.Module]

    def setup(self) -> None:
        config = self.config
        self.proposal = MLP(config.hidden_size, 2, config.dtype)
        self.encoder = self.encoder_class(config)
        self.posterior = BeliefMLP(config)
        self.prior = self.prior_class(config)
        gates = (0.0,) * config.attribute_size
        calm = (SURVIVING_LOGIT, *calm_gaussian(config.attribute_size), *gates)
        start = calm if config.calm_start else None
        self.changes = MLP(config.hidden_size, len(calm), config.dtype, start)

    def observe(
        self,
        slots: Slots,
        frame: Float[Array, "height 3 width"],
        colours: Float[Array, "object 3"] | None,
        noise: ObjectNoise,
    ) -> tuple[Objects, KLs]:
        """Given the objects' colours, each is also shown which pixels match its own."""
        config, hidden = self.config, slots.memories.posterior.hidden
        least, most = config.proposal_margin
        margin = least + (most - least) * nn.sigmoid(self.proposal(hidden))
        expected = slots.objects.replace(where=slots.objects.where + self._coast(slots.objects))
        views = glimpses(config, frame, expected, margin)
        if colours is not None:
            match = colour_match(config, views, colours[:, None, None])
            views = jnp.concatenate([views, match], axis=-1)
        seen = self.encoder(views)
        posterior = self.posterior(jnp.concatenate([seen, hidden], axis=-1))
        prior = self.expect(slots.memories.prior.hidden)

        moved, logit = self._move(slots.objects, posterior, noise)
        moved = moved.replace(presence=moved.presence * relaxed_bernoulli(logit, noise.presence))
        kls = no_kls()
        if config.state_size:
            kls["state"] = prior.divergence_of(posterior.gaussian).sum()
        else:
            gaussian, logit = jax.tree.map(lambda array: array[0], prior.beliefs)
            kls |= attribute_kls(posterior.gaussian, gaussian, moved.presence)
        if config.auxiliary_presence:
            kls["presence"] = bernoulli_kl(logit, config.presence_prior).sum()
        return moved, kls

    def imagine(
        self, objects: Objects, hidden: Float[Array, "object memory"], noise: ObjectNoise
    ) -> Objects:
        """Moves the objects by the prior. Presence is held, so its noise picks the branch."""
        prior = self.expect(hidden)
        return self.follow(objects, on_branch(prior.beliefs, prior.draw(noise.presence)), noise)

    def expect(self, hidden: Float[Array, "object memory"]) -> Branches:
        """What the prior believes of the next step, given its memory."""
        prior = Branches.of(self.prior(hidden))
        if len(prior.log_weights) > 1 and not self.config.state_size:
            raise InputError("A prior with branches needs a positive model.state_size.")
        return prior

    def follow(self, objects: Objects, belief: Belief, noise: ObjectNoise) -> Objects:
        return self._move(objects, belief, noise)[0]

    def _coast(self, objects: Objects) -> Float[Array, "object 4"] | float:
        """How a box changes if the networks change nothing."""
        return jnp.pad(objects.motion, ((0, 0), (2, 0))) if self.config.momentum else 0.0

    def _move(
        self, objects: Objects, belief: Belief, noise: ObjectNoise
    ) -> tuple[Objects, Float[Array, " object"]]:
        """Applies a sampled change, and returns the logit that each object stays present."""
        config = self.config
        state, gates = objects.state, jnp.ones(config.attribute_size)
        if config.state_size:
            state = belief.gaussian.sample(noise.state)
            gates_from = 1 + 2 * config.attribute_size
            outputs, raw_gates = jnp.split(self.changes(state), [gates_from], axis=-1)
            belief, gates = Belief.over_attributes(outputs), nn.sigmoid(raw_gates)
        assert belief.presence_logit is not None

        sample = belief.gaussian.sample(noise.attributes)
        steps = [config.depth_step, *[config.size_step] * 2, *[config.position_step] * 2]
        steps += [config.what_step] * config.what_size
        is_depth = jnp.arange(config.attribute_size) == 0
        change = jnp.array(steps) * gates * jnp.where(is_depth, sample, jnp.tanh(sample))
        depth, where, what = split_attributes(change)
        where += self._coast(objects)
        moved = objects.replace(
            depth=(1 - config.depth_decay) * objects.depth + depth,
            where=objects.where + where,
            what=objects.what + what,
            state=state,
            motion=where[:, 2:],
        )
        return moved, belief.presence_logit
