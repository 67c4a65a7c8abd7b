"""Finds the layers one after another, then revises each in turn given the others."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.lax import stop_gradient
from jaxtyping import Array, Float, Key

from gswm_jax.geometry import Picture
from gswm_jax.layers import Memory
from gswm_jax.models.gmioo.config import GMIOOConfig
from gswm_jax.models.gmioo.occlusion import compose, over
from gswm_jax.models.gmioo.slots import Slot, SlotHeads, WhereStart
from gswm_jax.stills.attention import BoxHead, Reader, as_planes, glimpse, overview
from gswm_jax.stills.background import (
    Background,
    BackgroundHead,
    BackgroundReader,
    known_background,
)
from gswm_jax.stills.decomposition import front_to_back, normal_noise, start_key
from gswm_jax.stills.focus import contrast, find_focus
from gswm_jax.stills.networks import blank_memory, scan

OBJECT_NOISE, BACKGROUND_NOISE, RANDOM_START, PRESENCE_NOISE = range(4)


class Belief(NamedTuple):
    slots: Slot  # front to back
    background: Background


class _Noise(NamedTuple):
    objects: Float[Array, "... slot latent"]  # box, shape, colour
    background: Float[Array, "... code"]


class _Front(NamedTuple):
    """The layers so far, as constants."""

    picture: Picture  # over the background
    light: Float[Array, "height width"]  # what they let through

    @classmethod
    def empty(cls, image: Picture, background: Background) -> "_Front":
        picture = jnp.broadcast_to(stop_gradient(background.colour)[:, None], image.shape)
        return cls(picture, jnp.ones(image.shape[::2]))

    def backed_by(self, config: GMIOOConfig, slot: Slot, background: Background) -> "_Front":
        slot, behind = stop_gradient((slot, background.colour))
        share = self.light * slot.opacity(config)
        tint = (slot.colour - behind)[:, None]
        return _Front(self.picture + share[:, None] * tint, self.light - share)


class Inference(nn.Module):
    config: GMIOOConfig

    def setup(self) -> None:
        config = self.config
        self.across_objects, self.where_start = Reader(config), WhereStart(config)
        self.what_start, self.background_start = Reader(config), BackgroundReader(config)
        self.where_update, self.what_update = Reader(config), Reader(config)
        self.background_update = BackgroundReader(config)
        self.box_head, self.heads = BoxHead(config), SlotHeads(config)
        self.background_head = BackgroundHead(config)

    def __call__(self, image: Picture, key: Key[Array, ""] | None, iterations: int) -> Belief:
        """The belief after each pass that the loss counts, stacked."""
        config, passes = self.config, iterations + 1
        latents = 4 + config.shape_size + config.colour_size
        noise = _Noise(
            normal_noise(key, OBJECT_NOISE, passes, config.slots, latents),
            normal_noise(key, BACKGROUND_NOISE, passes, config.colour_size),
        )
        first = self._initialise(image, _Noise(*(part[0] for part in noise)), key)
        stacked = jax.tree.map(lambda leaf: leaf[None], first)
        if not iterations:
            return stacked

        def refine(module: Inference, belief: Belief, noise: _Noise) -> tuple[Belief, Belief]:
            belief = module._refine(image, belief, noise)
            return belief, belief

        _, later = scan(self, refine, first, _Noise(*(part[1:] for part in noise)))
        if config.initialiser == "random":
            return later
        return jax.tree.map(lambda *parts: jnp.concatenate(parts), stacked, later)

    def _initialise(self, image: Picture, noise: _Noise, key: Key[Array, ""] | None) -> Belief:
        config, blank = self.config, blank_memory(self.config.hidden_size)
        learned = config.initialiser == "network"
        shape = (config.slots + 1, 2, 2, config.hidden_size)
        starts = jax.random.uniform(start_key(key, RANDOM_START), shape, minval=-1)
        if config.background == "known":
            background = known_background(image)
        else:
            memory = self.background_start(blank, [image]) if learned else Memory(*starts[0, 0])
            background = self.background_head(memory, noise.background)

        def add_slot(
            module: Inference, carry: tuple[Memory, _Front], inputs: tuple[Array, Array]
        ) -> tuple[tuple[Memory, _Front], Slot]:
            (across, front), (noise, start) = carry, inputs
            focus = find_focus(config, image, contrast(image, front.picture))
            planes = as_planes(config, image, [front.picture], focus)
            where, what = Memory(*start[0]), Memory(*start[1])
            if learned:
                across = module.across_objects(across, overview(config, planes, focus), focus)
                where = module.where_start(across)
            placed = module.box_head(where.hidden, focus, noise[:4])
            if learned:
                what = module.what_start(blank, glimpse(config, planes, placed[0]), focus)
            slot = module.heads(where, what, focus, placed, noise[4:])
            return (across, front.backed_by(config, slot, background)), slot

        carry = blank, _Front.empty(image, background)
        _, slots = scan(self, add_slot, carry, (noise.objects, starts[1:]))
        return Belief(self._ordered(image, slots), background)

    def _refine(self, image: Picture, belief: Belief, noise: _Noise) -> Belief:
        config, background, before = self.config, belief.background, stop_gradient(belief.slots)
        opacities = jax.vmap(lambda slot: slot.opacity(config))(before)
        if background.memory is not None:
            whole, _ = compose(opacities, before.colour, stop_gradient(background.colour))
            pictures = [image, whole, _Front.empty(image, background).picture]
            memory = self.background_update(background.memory, pictures)
            background = self.background_head(memory, noise.background)
        empty = _Front.empty(image, background)
        _, behind = compose(opacities, before.colour, stop_gradient(background.colour))

        def revise(module: Inference, front: _Front, inputs: tuple) -> tuple[_Front, Slot]:
            slot, opacity, behind, noise = inputs
            old = stop_gradient(slot)
            focus = old.focus._replace(centre=old.box[2:])
            alone = over(opacity, old.colour, empty.picture)
            planes = as_planes(config, image, [front.picture, alone, behind], focus)
            where = module.where_update(slot.where, overview(config, planes, focus), focus)
            placed = module.box_head(where.hidden, focus, noise[:4])
            seen = glimpse(config, planes, placed[0])
            if not config.narrow:
                # The slot's own picture is its last patch, wherever the box has moved to.
                patch = over(jax.nn.sigmoid(old.logit) * old.patch, old.colour, flat)
                seen = seen.at[:, 2 * config.channels : 3 * config.channels].set(2 * patch - 1)
            what = module.what_update(slot.what, seen, focus)
            slot = module.heads(where, what, focus, placed, noise[4:])
            return front.backed_by(config, slot, background), slot

        flat = empty.picture[:1, :, :1]
        _, slots = scan(self, revise, empty, (belief.slots, opacities, behind, noise.objects))
        return Belief(self._ordered(image, slots), background)

    def _ordered(self, image: Picture, slots: Slot) -> Slot:
        if not self.config.reorder:
            return slots
        fixed = stop_gradient(slots)
        shapes = jax.vmap(lambda slot: slot.shape(self.config))(fixed)
        order = front_to_back(image, shapes, fixed.colour, fixed.logit > 0)
        return jax.tree.map(lambda leaf: leaf[order], slots)
