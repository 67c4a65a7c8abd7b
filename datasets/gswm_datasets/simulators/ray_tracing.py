"""A perspective camera and a ray tracer for rigid bodies on a floor: shading, shadows, highlights.

A vector is a triple of arrays, not an axis of 3, so that every loop vectorises along the pixels.
"""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt8

from gswm_datasets.simulators.rigid_bodies import CORNERS, CUBE, SPHERE, Bodies, rotate
from gswm_datasets.simulators.simulator import to_pixels

Vector = tuple[Any, Any, Any]

ELEVATION = math.radians(40)
DISTANCE = 13.0
FOCAL_LENGTH = 1.6  # in shorter sides of the frame
FORWARD = (0.0, math.cos(ELEVATION), -math.sin(ELEVATION))
DOWN = (0.0, -math.sin(ELEVATION), -math.cos(ELEVATION))
EYE = (0.0, -DISTANCE * FORWARD[1], 0.3 - DISTANCE * FORWARD[2])
TO_LIGHT = (-0.48, -0.36, 0.8)
TO_PANEL = (-0.64, -0.6, -0.48)
FLOOR_REFLECTANCE = 0.26
SAMPLES_A_SIDE = 2
OUTLINE_POINTS = 64
FAR = 1e4


class Solid(NamedTuple):
    """A cube cut by a quadric, which describes all three shapes without branching."""

    x: Array
    y: Array
    cos: Array
    sin: Array
    half_size: Array
    radius: Array  # of the quadric; that of a cube is too wide to cut anything
    round_top: Array  # 1 makes the quadric a sphere, 0 an upright cylinder

    def local_direction(self, direction: Vector) -> Vector:
        return (*rotate(direction[0], direction[1], self.cos, -self.sin), direction[2])

    def local_point(self, point: Vector) -> Vector:
        x, y, z = point
        return self.local_direction((x - self.x, y - self.y, z - self.half_size))

    def distance(self, origin: Vector, direction: Vector) -> Array:
        """How far along the ray the solid begins, or FAR."""
        start, heading = self.local_point(origin), self.local_direction(direction)
        squashed = (heading[0], heading[1], self.round_top * heading[2])
        a = _dot(squashed, heading) + 1e-12
        b = _dot(squashed, start)
        c = start[0] ** 2 + start[1] ** 2 + self.round_top * start[2] ** 2 - self.radius**2
        discriminant = b * b - a * c
        root = jnp.sqrt(jnp.maximum(discriminant, 0))
        enter, leave = (-b - root) / a, (root - b) / a
        for offset, rate in zip(start, heading, strict=True):
            inverse = 1 / jnp.where(jnp.abs(rate) < 1e-6, 1e-6, rate)
            middle, half = -offset * inverse, self.half_size * jnp.abs(inverse)
            enter, leave = jnp.maximum(enter, middle - half), jnp.minimum(leave, middle + half)
        # A miss leaves `enter` and `leave` equal only if the compiler rounds both alike.
        return jnp.where((discriminant > 0) & (enter < leave) & (enter > 0), enter, FAR)

    def normal(self, point: Vector) -> Vector:
        """At a point on the surface: that of the quadric or of a face, whichever bounds it."""
        x, y, z = self.local_point(point)
        curved = (x / self.radius, y / self.radius, self.round_top * z / self.radius)
        furthest = jnp.maximum(jnp.maximum(jnp.abs(x), jnp.abs(y)), jnp.abs(z))
        on_face = (furthest / self.half_size) ** 2 > _dot(curved, curved)
        x, y, z = (
            jnp.where(on_face, jnp.sign(part) * (jnp.abs(part) == furthest), bent)
            for part, bent in zip((x, y, z), curved, strict=True)
        )
        return (*rotate(x, y, self.cos, self.sin), z)


def render(
    bodies: Bodies, pose: Float[Array, "body 3"], frame_size: tuple[int, int]
) -> UInt8[Array, "height width 3"]:
    solids = _solids(bodies, pose)
    direction = _camera_rays(frame_size, SAMPLES_A_SIDE)
    distance, label = _trace(solids, bodies, EYE, direction)
    point = _advance(EYE, direction, distance)

    def of_visible(values: Array) -> Array:
        picked = jnp.ones_like(distance)
        for index in range(len(values)):
            picked = jnp.where(label == index + 1, values[index], picked)
        return picked

    on_body = label > 0
    body_normal = jax.tree.map(of_visible, solids).normal(point)
    normal: Any = tuple(
        jnp.where(on_body, n, up) for n, up in zip(body_normal, (0, 0, 1), strict=True)
    )
    # Lifted off the surface, so that a point does not shadow itself.
    lit = _trace(solids, bodies, _advance(point, normal, 2e-3), TO_LIGHT)[1] == 0
    metal = on_body & (of_visible(bodies.metal.astype(jnp.float32)) > 0)
    tinted, white = _light(direction, normal, lit, metal)
    # The floor dims away from the middle, as under studio lamps.
    floor = FLOOR_REFLECTANCE / (1 + 0.012 * (point[0] ** 2 + point[1] ** 2))

    def channel(reflectance: Array) -> Array:
        linear = jnp.where(on_body, of_visible(reflectance) * tinted + white, floor * tinted)
        return 255 * jnp.sqrt(jnp.minimum(linear, 1).mean(axis=0))  # a display's gamma is about 2

    return to_pixels(*(channel(reflectance) for reflectance in bodies.colour.T))


def segment(
    bodies: Bodies, pose: Float[Array, "body 3"], frame_size: tuple[int, int]
) -> UInt8[Array, "height width"]:
    """The index + 1 of the body seen at each pixel's centre."""
    label = _trace(_solids(bodies, pose), bodies, EYE, _camera_rays(frame_size, 1))[1]
    return label[0].astype(jnp.uint8)


def boxes(
    bodies: Bodies, pose: Float[Array, "body 3"], frame_size: tuple[int, int]
) -> Float[Array, "body 4"]:
    """Centre and size, in pixels, of each body's outline, hidden parts included."""
    outline = _outlines(bodies, pose)
    depth = jnp.maximum(_dot(outline, FORWARD), 0.1)  # keeps bodies behind the camera finite
    scale = FOCAL_LENGTH * min(frame_size) / depth
    x, y = frame_size[1] / 2 + scale * outline[0], frame_size[0] / 2 + scale * _dot(outline, DOWN)
    pixels = jnp.stack([x, y], axis=-1)
    low, high = pixels.min(axis=1), pixels.max(axis=1)
    return jnp.concatenate([(low + high) / 2, high - low], axis=-1)


def _outlines(bodies: Bodies, pose: Float[Array, "body 3"]) -> Vector:
    """Points [body, point], relative to the eye, whose hull is each body's silhouette."""
    size, shape = bodies.half_size[:, None], bodies.shape[:, None]
    centre = (pose[:, :1] - EYE[0], pose[:, 1:2] - EYE[1], size - EYE[2])
    turn = np.linspace(0, 2 * math.pi, OUTLINE_POINTS, endpoint=False, dtype=np.float32)
    cos, sin = np.tile(np.cos(turn), 2), np.tile(np.sin(turn), 2)
    end = np.repeat(np.array([-1, 1], np.float32), OUTLINE_POINTS)

    corners = jnp.asarray(np.resize(CORNERS, (2 * OUTLINE_POINTS, 2)))
    square = rotate(corners[:, 0], corners[:, 1], jnp.cos(pose[:, 2:]), jnp.sin(pose[:, 2:]))
    rims: Any = (
        jnp.where(shape == CUBE, square[0], cos),
        jnp.where(shape == CUBE, square[1], sin),
        end,
    )

    # Seen from nearby, a sphere's outline is a circle a little smaller and nearer than its middle.
    ratio = size / jnp.sqrt(_dot(centre, centre))
    view = _unit(centre)
    side = _unit((view[1], -view[0], 0.0))
    up = (side[1] * view[2], -side[0] * view[2], side[0] * view[1] - side[1] * view[0])
    offsets: Any = tuple(
        jnp.where(shape == SPHERE, jnp.sqrt(1 - ratio**2) * (cos * s + sin * u) - ratio * v, rim)
        for s, u, v, rim in zip(side, up, view, rims, strict=True)
    )
    return _advance(centre, offsets, size)


def _light(direction: Vector, normal: Vector, lit: Array, metal: Array) -> tuple[Array, Array]:
    """The light that takes the surface's colour, and the white highlight on top of it."""
    diffuse = jnp.maximum(_dot(normal, TO_LIGHT), 0) * lit
    mirrored = _advance(direction, normal, -2 * _dot(direction, normal))
    gloss = jnp.maximum(_dot(mirrored, TO_LIGHT), 0) * lit
    ambient = 0.3 + 0.1 * normal[2]
    # Metal mirrors a bright sky above the horizon, the dim floor below it, and a low white
    # panel, which gives upright sides their streak.
    surroundings = 0.36 + 0.24 * jnp.clip(4 * mirrored[2], -1, 1)
    panel = jnp.maximum(_dot(mirrored, TO_PANEL), 0) ** 16
    tinted = jnp.where(
        metal, surroundings + 0.25 * diffuse + gloss**6 + panel, ambient + 0.7 * diffuse
    )
    return tinted, jnp.where(metal, 0.9 * gloss**24 + 0.4 * panel, 0.04 * gloss**4)


def _solids(bodies: Bodies, pose: Float[Array, "body 3"]) -> Solid:
    x, y, angle = pose.T
    radius = bodies.half_size * jnp.where(bodies.shape == CUBE, 2, 1)
    round_top = (bodies.shape == SPHERE).astype(jnp.float32)
    return Solid(x, y, jnp.cos(angle), jnp.sin(angle), bodies.half_size, radius, round_top)


def _trace(solids: Solid, bodies: Bodies, origin: Vector, direction: Vector) -> tuple[Array, Array]:
    """The distance to what each ray meets first, and that body's index + 1, or 0 for none."""
    shape = jnp.broadcast_shapes(jnp.shape(origin[2]), jnp.shape(direction[2]))
    floor = jnp.minimum(origin[2] / jnp.maximum(-direction[2], 1e-9), FAR / 2)

    def meet(first: tuple[Array, Array], body: tuple[Solid, Array]) -> tuple[tuple, None]:
        (nearest, label), (solid, number) = first, body
        distance = solid.distance(origin, direction)
        hit = (number > 0) & (distance < nearest)
        return (jnp.where(hit, distance, nearest), jnp.where(hit, number, label)), None

    numbers = bodies.exists * jnp.arange(1, len(bodies.exists) + 1, dtype=jnp.int32)
    start = (jnp.broadcast_to(floor, shape), jnp.zeros(shape, jnp.int32))
    return jax.lax.scan(meet, start, (solids, numbers))[0]


def _camera_rays(frame_size: tuple[int, int], samples_a_side: int) -> Vector:
    """Unit directions [sample, row, column], through an even grid within each pixel."""
    height, width = frame_size
    within = (
        np.indices((samples_a_side,) * 2, np.float32).reshape(2, -1, 1, 1) + 0.5
    ) / samples_a_side
    focal = FOCAL_LENGTH * min(frame_size)
    down = (jnp.arange(height, dtype=jnp.float32)[:, None] + within[0] - height / 2) / focal
    right = (jnp.arange(width, dtype=jnp.float32) + within[1] - width / 2) / focal
    return _unit((right, *_advance(FORWARD, DOWN, down)[1:]))


def _advance(origin: Vector, direction: Vector, distance: Any) -> Vector:
    x, y, z = (start + distance * rate for start, rate in zip(origin, direction, strict=True))
    return x, y, z


def _dot(a: Vector, b: Vector) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def _unit(vector: Vector) -> Vector:
    length = jnp.sqrt(_dot(vector, vector) + 1e-12)
    return vector[0] / length, vector[1] / length, vector[2] / length
