"""Spheres, upright cylinders and cubes that slide, spin and collide on a frictionless floor.

Collisions are elastic and act along one line on both bodies, so they conserve energy, momentum
and angular momentum. A pose is (x, y, angle about the vertical), and a twist is its rate a frame.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

SPHERE, CYLINDER, CUBE = range(3)
METAL_DENSITY = 2.0  # that of rubber is 1
SUBSTEPS = 12
# Bodies bounce once they are this close, which is more than they can approach in one substep.
SKIN = 0.05
MOST_IMPULSES = 8  # in one substep
CORNERS = np.array([(1, 1), (1, -1), (-1, -1), (-1, 1)], np.float32)


class Bodies(NamedTuple):
    """What never changes. Each field leads with [body]."""

    exists: Array  # bool
    shape: Array  # SPHERE, CYLINDER or CUBE
    half_size: Array  # the radius or half the side, and also half the height
    metal: Array  # bool
    colour: Array  # [body, 3], linear reflectance


class Contacts(NamedTuple):
    """Where bodies could touch: each corner of `body`, against the nearest point of `other`."""

    close: Array  # bool [body, other, corner]
    normal: tuple[Array, Array]  # x and y, each [body, other, corner]; towards `body`
    body_lever: Array  # the torque of a unit push along the normal
    other_lever: Array


def inertia(bodies: Bodies) -> Float[Array, "body 3"]:
    """The mass, twice, and the moment about the vertical: what resists each part of a twist."""
    volume = jnp.array([4 / 3 * math.pi, 2 * math.pi, 8], jnp.float32)[bodies.shape]
    spread = jnp.array([2 / 5, 1 / 2, 2 / 3], jnp.float32)[bodies.shape]
    mass = volume * bodies.half_size**3 * jnp.where(bodies.metal, METAL_DENSITY, 1)
    return jnp.stack([mass, mass, mass * spread * bodies.half_size**2], axis=-1)


def step(
    bodies: Bodies, pose: Float[Array, "body 3"], twist: Float[Array, "body 3"]
) -> tuple[Float[Array, "body 3"], Float[Array, "body 3"]]:
    """Advances one frame."""
    mobility = 1 / inertia(bodies)

    def substep(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        pose, twist = state
        twist = _bounce(_contacts(bodies, pose), mobility, twist)
        return pose + twist / SUBSTEPS, twist

    return jax.lax.fori_loop(0, SUBSTEPS, substep, (pose, twist))


def rotate(x: ArrayLike, y: ArrayLike, cos: Array, sin: Array) -> tuple[Array, Array]:
    return cos * x - sin * y, sin * x + cos * y


def _contacts(bodies: Bodies, pose: Float[Array, "body 3"]) -> Contacts:
    """Every footprint is a square core grown by a radius: a disc's core is a point."""
    core = jnp.where(bodies.shape == CUBE, bodies.half_size, 0)
    radius = bodies.half_size - core
    x, y, cos, sin = pose[:, 0], pose[:, 1], jnp.cos(pose[:, 2]), jnp.sin(pose[:, 2])
    body, other = np.s_[:, None, None], np.s_[None, :, None]

    arm_x, arm_y = rotate(
        core[body] * CORNERS[:, 0], core[body] * CORNERS[:, 1], cos[body], sin[body]
    )
    reach_x, reach_y = x[body] + arm_x - x[other], y[body] + arm_y - y[other]
    along, across = (
        coordinate - jnp.clip(coordinate, -core[other], core[other])
        for coordinate in rotate(reach_x, reach_y, cos[other], -sin[other])
    )
    distance = jnp.sqrt(along**2 + across**2 + 1e-12)
    normal_x, normal_y = rotate(along / distance, across / distance, cos[other], sin[other])

    # A disc touches a cube at the point nearest to its centre, which the swapped pair finds.
    wanted = (core[body] > 0) <= (core[other] > 0)
    wanted &= bodies.exists[body] & bodies.exists[other] & ~np.eye(len(pose), dtype=bool)[..., None]
    return Contacts(
        wanted & (distance < radius[body] + radius[other] + SKIN),
        (normal_x, normal_y),
        arm_x * normal_y - arm_y * normal_x,
        reach_x * normal_y - reach_y * normal_x,
    )


def _bounce(
    contacts: Contacts, mobility: Float[Array, "body 3"], twist: Float[Array, "body 3"]
) -> Float[Array, "body 3"]:
    """Reverses the fastest approach, again and again, until no close contact approaches."""
    normal_x, normal_y = contacts.normal

    def approach(twist: Array) -> Array:
        body, other = twist[:, None, None], twist[None, :, None]
        speed = (
            (other[..., 0] - body[..., 0]) * normal_x
            + (other[..., 1] - body[..., 1]) * normal_y
            + other[..., 2] * contacts.other_lever
            - body[..., 2] * contacts.body_lever
        )
        return jnp.where(contacts.close, speed, 0)

    def push(state: tuple) -> tuple:
        twist, speeds, impulses = state
        at = jnp.unravel_index(jnp.argmax(speeds), speeds.shape)
        on_body = jnp.stack([normal_x[at], normal_y[at], contacts.body_lever[at]])
        on_other = jnp.stack([normal_x[at], normal_y[at], contacts.other_lever[at]])
        direction = jnp.zeros_like(twist).at[at[0]].add(on_body).at[at[1]].add(-on_other)
        twist += 2 * speeds[at] / (direction**2 * mobility).sum() * direction * mobility
        return twist, approach(twist), impulses + 1

    def approaching(state: tuple) -> Array:
        return (state[1].max() > 0) & (state[2] < MOST_IMPULSES)

    return jax.lax.while_loop(approaching, push, (twist, approach(twist), 0))[0]
