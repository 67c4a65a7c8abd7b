"""AIR's steps of attention, its bound, and its answer for an image."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.lax import stop_gradient
from jaxtyping import Array, ArrayLike, Float, Key

from gswm_jax.distributions import Gaussian, relaxed_bernoulli
from gswm_jax.geometry import Picture, crop, paste
from gswm_jax.layers import Memory
from gswm_jax.models.air.config import AIRConfig
from gswm_jax.models.air.counts import count_kl
from gswm_jax.stills.attention import BoxHead, FocusedEncoder, Reader, as_planes, glimpse, overview
from gswm_jax.stills.background import (
    Background,
    BackgroundHead,
    BackgroundReader,
    background_pull,
    known_background,
)
from gswm_jax.stills.config import progress
from gswm_jax.stills.convolution import QUIET
from gswm_jax.stills.decomposition import (
    Decomposition,
    StillNetwork,
    Terms,
    normal_noise,
    pixel_cost,
    shapes_and_colours,
    squared_distance,
    total,
    with_gradient_of,
)
from gswm_jax.stills.focus import contrast, find_focus
from gswm_jax.stills.networks import (
    FlatPatchDecoder,
    Head,
    PatchDecoder,
    blank_memory,
    code_head,
    gaussian_from,
    scan,
)

OBJECT_NOISE, BACKGROUND_NOISE, PRESENCE_NOISE = range(3)


class _Objects(NamedTuple):
    logit: Float[Array, "..."]  # of being present, given that all before it are
    presence: Float[Array, "..."]  # relaxed in training, and otherwise 0 or 1
    box: Float[Array, "... 4"]
    patch: Float[Array, "... side channel side"]  # what it adds to the background
    box_kl: Float[Array, "..."]
    code_kl: Float[Array, "..."]


class _Explanation(NamedTuple):
    objects: _Objects
    background: Background
    picture: Picture


class AIR(StillNetwork):
    config: AIRConfig

    def setup(self) -> None:
        config = self.config
        self.reader, self.box_head = Reader(config), BoxHead(config)
        # Objects start present and faint, or they are switched off before they learn to help.
        self.presence_head = Head(config, config.widths(0.5, 0.25), 1, (2.0,))
        self.crop_encoder, self.code = (
            FocusedEncoder(config),
            code_head(config, config.code_size, ()),
        )
        self.decoder = (
            FlatPatchDecoder(config)
            if config.narrow
            else PatchDecoder(config, config.channels, QUIET)
        )
        self.background_reader = BackgroundReader(config)
        self.background_head = BackgroundHead(config)

    def __call__(
        self, image: Picture, key: Key[Array, ""] | None = None, step: ArrayLike = 0
    ) -> tuple[Terms, Terms]:
        first, last = self.config.temperature
        temperature = first + (last - first) * progress(self.config.temperature_steps, step)
        found = self._explain(image, key, temperature)
        objects = (found.objects.presence > 0.5).sum(dtype=jnp.float32)
        return self._negative_bound(image, found, step), {"objects": objects}

    def decompose(self, image: Picture, key: Key[Array, ""] | None = None) -> Decomposition:
        found = self._explain(image, key, None)
        objects, background = found.objects, found.background.colour
        present = objects.presence > 0.5
        patches = objects.patch * present[:, None, None, None]
        added = jax.vmap(paste, (0, 0, None))(patches, objects.box, self.config.frame_size)
        layers = background[:, None] + added
        distances = jnp.where(present[:, None, None], squared_distance(image, layers), jnp.inf)
        shapes, colours = shapes_and_colours(layers, background)
        return Decomposition(
            presence=jnp.cumprod(jax.nn.sigmoid(objects.logit)),
            present=present,
            shapes=shapes,
            colours=colours,
            layers=layers,
            background=background,
            picture=found.picture,
            owners=distances.argmin(axis=0),
            foreground=shapes.max(axis=0) > 0.5,
            loss=total(self._negative_bound(image, found, 0)),
        )

    def _explain(
        self, image: Picture, key: Key[Array, ""] | None, temperature: Float[Array, ""] | None
    ) -> _Explanation:
        """Without a temperature, presence is 0 or 1: one threshold on the running product."""
        config, blank = self.config, blank_memory(self.config.hidden_size)
        if config.background == "known":
            background = known_background(image)
        else:
            noise = normal_noise(key, BACKGROUND_NOISE, config.colour_size)
            background = self.background_head(self.background_reader(blank, [image]), noise)
        noise = normal_noise(key, OBJECT_NOISE, config.slots, 4 + config.code_size)
        coin_noise = jnp.zeros(config.slots)
        if key is not None:
            coin_key = jax.random.fold_in(key, PRESENCE_NOISE)
            coin_noise = jax.random.logistic(coin_key, (config.slots,))
        threshold = jax.nn.sigmoid(coin_noise[0])  # uniform, or a half

        def attend(
            module: AIR, carry: tuple[Memory, Picture, Array], noises: tuple[Array, Array]
        ) -> tuple[tuple[Memory, Picture, Array], _Objects]:
            (memory, picture, running), (noise, coin_noise) = carry, noises
            focus = find_focus(config, image, contrast(image, stop_gradient(picture)))
            planes = as_planes(config, image, [picture], focus)
            memory = module.reader(memory, overview(config, planes, focus), focus)
            logit = module.presence_head(memory.hidden)[0]
            if temperature is None:
                running *= jax.nn.sigmoid(logit)
                presence = (running > threshold).astype(jnp.float32)
            else:
                running *= relaxed_bernoulli(logit, coin_noise, temperature)
                presence = running
            box, box_kl = module.box_head(memory.hidden, focus, noise[:4])
            if config.narrow:
                seen = glimpse(config, planes, box)
            else:
                seen = crop(2 * image - 1, box, (config.patch_size,) * 2)
            belief = gaussian_from(module.code(module.crop_encoder(seen, focus)))
            patch = module.decoder(belief.sample(noise[4:]))
            picture += paste(presence * patch, box, config.frame_size)
            code_kl = belief.kl(Gaussian.standard()).sum()
            found = _Objects(logit, presence, box, patch, box_kl, code_kl)
            return (memory, picture, running), found

        empty = jnp.broadcast_to(background.colour[:, None], image.shape)
        (_, picture, _), objects = scan(
            self, attend, (blank, empty, jnp.ones(())), (noise, coin_noise)
        )
        return _Explanation(objects, background, picture)

    def _negative_bound(self, image: Picture, found: _Explanation, step: ArrayLike) -> Terms:
        config, (objects, background, picture) = self.config, found
        error = ((image - picture) ** 2).sum()
        aided = error + background_pull(config, image, background, step)
        # An object's box and code exist only if it does.
        exists = jnp.cumprod(jax.nn.sigmoid(objects.logit))
        return {
            "reconstruction": pixel_cost(config, with_gradient_of(aided, error)),
            "count": count_kl(objects.logit, config.further_object),
            "boxes": exists @ objects.box_kl,
            "codes": exists @ objects.code_kl,
            "background": background.kl,
        }
