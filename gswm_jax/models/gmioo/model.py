"""GMIOO's bound, its answer for an image, and scenes drawn from its prior."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Key

from gswm_jax.geometry import Picture
from gswm_jax.models.gmioo import occlusion, stick_breaking
from gswm_jax.models.gmioo.config import GMIOOConfig
from gswm_jax.models.gmioo.inference import PRESENCE_NOISE, Belief, Inference
from gswm_jax.stills.attention import as_box, box_prior
from gswm_jax.stills.background import background_pull
from gswm_jax.stills.config import progress
from gswm_jax.stills.decomposition import (
    Decomposition,
    StillNetwork,
    Terms,
    pixel_cost,
    total,
    with_gradient_of,
)
from gswm_jax.stills.networks import scan


class GMIOO(StillNetwork):
    config: GMIOOConfig

    def setup(self) -> None:
        self.inference = Inference(self.config)

    def __call__(
        self, image: Picture, key: Key[Array, ""] | None = None, step: ArrayLike = 0
    ) -> tuple[Terms, Terms]:
        config = self.config
        iterations = min(config.training_iterations or config.iterations, config.iterations)
        passes = self.inference(image, key, iterations)
        terms = jax.vmap(lambda belief: negative_bound(config, image, belief, step))(passes)
        objects = (passes.slots.logit[-1] > 0).sum(dtype=jnp.float32)
        return jax.tree.map(jnp.mean, terms), {"objects": objects}

    def decompose(self, image: Picture, key: Key[Array, ""] | None = None) -> Decomposition:
        passes = self.inference(image, key, self.config.iterations)
        belief = jax.tree.map(lambda leaf: leaf[-1], passes)
        slots, presence = belief.slots, jax.nn.sigmoid(belief.slots.logit)
        if key is None:
            present = slots.logit > 0
        else:
            present = jax.random.bernoulli(jax.random.fold_in(key, PRESENCE_NOISE), presence)
        loss = total(negative_bound(self.config, image, belief, 0))
        drawn = self._draw(present, slots.patch, slots.box, slots.colour, belief.background.colour)
        return drawn._replace(presence=presence, loss=loss)

    def sample(self, key: Key[Array, ""], objects: int | None = None) -> Decomposition:
        """A scene from the prior, or from the prior given the number of objects."""
        config = self.config
        presence_key, box_key, code_key, background_key = jax.random.split(key, 4)
        if objects is None:
            present = stick_breaking.draw_presence(presence_key, config.slots, config.alpha)
        else:
            present = jnp.arange(config.slots) < objects
        boxes = jax.vmap(lambda noise: as_box(config, box_prior(config).sample(noise)))(
            jax.random.normal(box_key, (config.slots, 4))
        )
        codes = jax.random.normal(code_key, (config.slots, config.shape_size + config.colour_size))
        _, (patches, colours) = scan(
            self.inference.heads, lambda heads, _, code: (None, heads.decode(code)), None, codes
        )
        background = jnp.zeros(config.channels)
        if config.background == "inferred":
            code = jax.random.normal(background_key, (config.colour_size,))
            background = self.inference.background_head.decoder(code)
        return self._draw(present, patches, boxes, colours, background)

    def _draw(
        self,
        present: Bool[Array, " slot"],
        patches: Float[Array, "slot side side"],
        boxes: Float[Array, "slot 4"],
        colours: Float[Array, "slot channel"],
        background: Float[Array, " channel"],
    ) -> Decomposition:
        place = jax.vmap(occlusion.place, (None, 0, 0))
        shapes = place(self.config, present[:, None, None] * patches, boxes)
        shares, left = occlusion.visibility(shapes)
        return Decomposition(
            presence=present.astype(jnp.float32),
            present=present,
            shapes=shapes,
            colours=colours,
            layers=jax.vmap(occlusion.over, (0, 0, None))(
                shapes, colours, background[None, :, None]
            ),
            background=background,
            picture=occlusion.compose(shapes, colours, background)[0],
            owners=shares.argmax(axis=0),
            foreground=shares.max(axis=0) > left,
            loss=jnp.full((), jnp.nan),
        )


def negative_bound(config: GMIOOConfig, image: Picture, belief: Belief, step: ArrayLike) -> Terms:
    """The values are the bound's. The step only chooses the gradient."""
    slots, background = belief
    opacities = jax.vmap(lambda slot: slot.opacity(config))(slots)
    blended, mixture = occlusion.squared_errors(image, opacities, slots.colour, background.colour)

    # The bound punishes a half-learned layer for showing at all, and a picture's error does not.
    share = progress(config.mixture_steps, step)
    pull = background_pull(config, image, background, step)
    aided = (1 - share) * blended + share * mixture + pull

    # A wide sigma learns whole objects. A narrow one finds those that are nearly hidden, but spends
    # slots on small errors too, unless objects cost more.
    strictness = progress(config.strictness_steps, step)
    sigma = config.sigma + (1 - strictness) * ((config.first_sigma or config.sigma) - config.sigma)
    aided *= (config.sigma / sigma) ** 2
    presence = stick_breaking.presence_kl(slots.tau, slots.logit).sum()
    charge = strictness * config.object_cost * jax.nn.sigmoid(slots.logit).sum()
    return {
        "reconstruction": pixel_cost(config, with_gradient_of(aided, mixture)),
        "sticks": stick_breaking.stick_kl(slots.tau, config.alpha).sum(),
        "presence": with_gradient_of(presence + charge, presence),
        "boxes": slots.box_kl.sum(),
        "codes": slots.code_kl.sum(),
        "background": background.kl,
    }
