"""G-SWM's networks, and what they do in one frame. `sequences` runs them over time."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from gswm_jax import geometry
from gswm_jax.errors import choose
from gswm_jax.layers import Memory
from gswm_jax.models.gswm import decoders, encoders
from gswm_jax.models.gswm.beliefs import BeliefMLP, KLs, no_kls
from gswm_jax.models.gswm.branches import BranchingPrior
from gswm_jax.models.gswm.colours import mean_colours
from gswm_jax.models.gswm.config import GSWMConfig
from gswm_jax.models.gswm.contacts import ContactInteraction
from gswm_jax.models.gswm.context import Context, StillContext
from gswm_jax.models.gswm.discovery import Discovery
from gswm_jax.models.gswm.interaction import PairwiseInteraction
from gswm_jax.models.gswm.memory import ObjectMemory, run_if
from gswm_jax.models.gswm.misfits import revised_presence
from gswm_jax.models.gswm.noise import Noise, zero_noise
from gswm_jax.models.gswm.objects import Flag, Memories, Objects, Percept, Slots
from gswm_jax.models.gswm.propagation import Propagation, glimpses
from gswm_jax.models.gswm.second_look import SecondLook
from gswm_jax.models.gswm.selection import select

Planar = Float[Array, "height 3 width"]

_BUILT_IN: dict[str, tuple[type[nn.Module], ...]] = {
    "image_encoder": (encoders.ResNetEncoder, encoders.PatchEncoder),
    "glimpse_encoder": (encoders.ConvGlimpseEncoder, encoders.DenseEncoder),
    "background_encoder": (encoders.ConvBackgroundEncoder, encoders.DenseEncoder),
    "decoder": (decoders.ConvGlimpseDecoder, decoders.DenseGlimpseDecoder),
    "background_decoder": (decoders.ConvBackgroundDecoder, decoders.DenseBackgroundDecoder),
    "interaction": (PairwiseInteraction, ContactInteraction),
    "prior": (BeliefMLP, BranchingPrior),
}


class GSWM(nn.Module):
    """The methods here take one example.

    Attributes:
        parts: Classes of your own that the config names in place of built-in ones.
        axis_name: The mapped axis of devices, for batch norm to span in training.
    """

    config: GSWMConfig
    parts: tuple[type[nn.Module], ...] = ()
    axis_name: str | None = None

    @nn.nowrap
    def part(self, field: str) -> type[nn.Module]:
        classes = {cls.__name__: cls for cls in (*_BUILT_IN[field], *self.parts)}
        hint = "A class of your own must be given in `parts`."
        return choose(classes, getattr(self.config, field), f"model.{field}", hint)

    def setup(self) -> None:
        config, part = self.config, self.part
        context: Any = StillContext if config.still_background else Context
        self.context = context(config, part("background_encoder"), part("background_decoder"))
        self.image_encoder = part("image_encoder")(config, self.axis_name)
        self.discovery = Discovery(config)
        self.propagation = Propagation(config, part("glimpse_encoder"), part("prior"))
        self.environment_encoder = part("glimpse_encoder")(config)
        self.posterior_memory = ObjectMemory(config, part("interaction"))
        self.prior_memory = ObjectMemory(config, part("interaction"))
        self.decoder = part("decoder")(config)
        self.second_look = SecondLook(config, part("glimpse_encoder"))

    def __call__(self) -> None:
        """Runs every network once, so that `init(key)` makes all the variables."""
        config = self.config
        noise, zero = zero_noise(config, 1, 1), jnp.zeros((), jnp.int32)
        frames, backgrounds = jnp.zeros((1, *config.frame_size, 3)), None
        if config.background:
            memories, encoding = self.context.initial(1), self.context.encoder(frames)
            _, (code, _) = self.context.observe(memories, encoding, noise.context[0])
            backgrounds = self.context.decoder(code)
        features = self.image_encoder(frames, backgrounds, False).reshape(config.cells, -1)
        frame, noise = geometry.to_planar(frames[0]), jax.tree.map(lambda x: x[0, 0], noise)
        percept, _ = self.perceive(self.empty_slots(), frame, features, noise, zero, True, zero)
        self.remember(percept, frame if config.background else None, True)
        self.decoder(percept.objects.what)

    def empty_slots(self) -> Slots:
        count = self.config.slots
        memories = Memories(self.posterior_memory.initial(count), self.prior_memory.initial(count))
        return Slots(Objects.absent(self.config, count), memories)

    def perceive(
        self,
        slots: Slots | None,
        frame: Planar,
        features: Float[Array, "cell embedding"],
        noise: Noise,
        frame_number: Int[Array, ""],
        discover: Flag,
        step: Int[Array, ""],
        admit: Flag = True,
    ) -> tuple[Percept, KLs]:
        """Propagates, discovers and selects. No slots is the same as empty ones, but quicker.

        `discover` holds for a whole batch, so that it can skip work; `admit` may differ within it.
        """
        known, kls, by_colour = None, no_kls(), self.config.colour_tolerance > 0
        if slots is None:
            slots = self.empty_slots()
        else:
            colours = self.colours(slots.objects) if by_colour else None
            known, kls = self.propagation.observe(slots, frame, colours, noise.propagation)
            if self.config.second_look:
                known, cost = self.second_look(known, self.decoder(slots.objects.what), frame)
                kls["what"] += cost
            slots = slots.replace(objects=known)

        def propose(model: GSWM) -> tuple[Objects, KLs]:
            colours_of = model.colours if by_colour else None
            return model.discovery(features, known, noise.discovery, frame_number, step, colours_of)

        nothing = Objects.absent(self.config, self.config.cells), no_kls()
        candidates, discovery_kls = run_if(discover, self, propose, nothing)
        percept = select(candidates, slots, discover & admit)
        return percept, jax.tree.map(jnp.add, kls, discovery_kls)

    def drop_misfits(self, objects: Objects, frame: Planar, background: Planar | None) -> Objects:
        drawn = self.decoder(objects.what)
        presence = revised_presence(self.config, objects, drawn, frame, background)
        return objects.replace(presence=presence)

    def colours(self, objects: Objects) -> Float[Array, "object 3"]:
        return jax.lax.stop_gradient(mean_colours(self.decoder(objects.what)))

    def remember(self, percept: Percept, background: Planar | None, discovered: Flag) -> Slots:
        environment = self._environment(percept.objects, background)
        old = percept.propagated.memories
        in_tracking = environment if self.config.posterior_environment else environment[:, :0]
        memories = Memories(
            self.posterior_memory.remember_selected(
                percept, old.posterior, in_tracking, discovered
            ),
            self.prior_memory.remember_selected(percept, old.prior, environment, discovered),
        )
        return Slots(percept.objects, memories)

    def remember_in_prior(
        self, objects: Objects, memory: Memory, background: Planar | None
    ) -> Memory:
        return self.prior_memory(objects, memory, self._environment(objects, background))

    def _environment(
        self, objects: Objects, background: Planar | None
    ) -> Float[Array, "object embedding"]:
        config, count = self.config, len(objects.presence)
        if config.environment == "none":
            return jnp.zeros((count, 0))
        if config.environment == "whole":
            whole = jnp.zeros((*config.frame_size, 3))
            views = (whole if background is None else geometry.from_planar(background))[None]
        elif background is None:
            views = jnp.zeros((1, config.glimpse_size, config.glimpse_size, 3))
        else:
            views = glimpses(config, background, objects, config.environment_margin)
        return jnp.broadcast_to(self.environment_encoder(views), (count, config.embedding_size))
