"""Writes mp4 files of sprites on a textured background, to try `--config=video` on.

    python examples/make_sprite_videos.py OUT

OUT/videos is for training. OUT/held_out is for scoring against OUT/truth.npz, which holds, in the
order of its `names`: `boxes` [video, time, 4, 4] as centre x, centre y, width, height in pixels,
and `present` and `ids` [video, time, 4]. A covered sprite keeps its box.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from jaxtyping import Float
from PIL import Image

from gswm_jax import media

FEWEST_SPRITES, MOST_SPRITES = 2, 4
SMALLEST_SIDE, LARGEST_SIDE = 20, 30
SLOWEST, FASTEST = 2.0, 5.0


def draw_sprites() -> list[Image.Image]:
    """Eight large RGBA sprites that each touch all four edges, so that their boxes are tight."""
    y, x = np.mgrid[-1:1:120j, -1:1:120j]
    radius, across, along = np.hypot(x, y), np.abs(x), np.abs(y)
    looks = [  # outline, where the second colour shows, first colour, second colour
        (radius < 1, radius < 0.4, (230, 40, 40), (255, 255, 255)),
        (radius < 2, x * y > 0, (250, 220, 30), (30, 30, 30)),
        (2 * across < y + 1, y > 0.5, (40, 220, 60), (0, 110, 30)),
        (across + along < 1, x > 0, (40, 80, 255), (160, 210, 255)),
        ((radius < 1) & (radius > 0.45), y > 0, (255, 140, 0), (255, 200, 120)),
        (np.minimum(across, along) < 0.4, radius < 0.35, (250, 250, 250), (200, 0, 0)),
        (across + along / 2 < 1, np.sin(8 * y) > 0, (230, 40, 220), (110, 0, 130)),
        (x**4 + y**4 < 1, np.hypot(across - 0.4, y + 0.3) < 0.22, (0, 230, 230), (0, 30, 70)),
    ]
    return [
        Image.fromarray(
            np.dstack([np.where(marked[..., None], second, first), 255 * inside]).astype(np.uint8)
        )
        for inside, marked, first, second in looks
    ]


def draw_texture(rng: np.random.Generator, height: int, width: int) -> Image.Image:
    """Muted blotches at three scales."""
    texture = np.zeros((height, width, 3)) + rng.uniform(80, 130, 3)
    for cell, strength in [(40, 0.2), (14, 0.14), (5, 0.08)]:
        noise = rng.integers(0, 256, (height // cell + 2, width // cell + 2, 3), np.uint8)
        smooth = Image.fromarray(noise).resize((width, height), Image.Resampling.BICUBIC)
        texture += strength * (np.asarray(smooth) - 127.5)
    return Image.fromarray(texture.astype(np.uint8))


def bounce(
    rng: np.random.Generator, frames: int, side: int, height: int, width: int
) -> Float[np.ndarray, "time 4"]:
    """One sprite's boxes: a straight line folded back at the edges, on whole pixels."""
    room = np.array([width, height]) - side
    angle = rng.uniform(0, 2 * np.pi)
    velocity = rng.uniform(SLOWEST, FASTEST) * np.array([np.cos(angle), np.sin(angle)])
    unfolded = rng.uniform(0, room) + np.arange(frames)[:, None] * velocity
    corners = np.rint(room - np.abs(unfolded % (2 * room) - room))
    return np.hstack([corners + side / 2, np.full((frames, 2), side)])


def render(
    texture: Image.Image, sprites: list[Image.Image], boxes: Float[np.ndarray, "time sprite 4"]
) -> Iterator[np.ndarray]:
    for frame_boxes in boxes:
        frame = texture.copy()
        for sprite, (x, y, side, _) in zip(sprites, frame_boxes, strict=False):
            frame.paste(sprite, (round(x - side / 2), round(y - side / 2)), sprite)
        yield np.asarray(frame)


def write_video(
    path: Path, rng: np.random.Generator, textures: list[Image.Image], frames: int
) -> Float[np.ndarray, "time sprite 4"]:
    """Returns the true boxes, with zeros in unused slots."""
    texture, looks = textures[rng.integers(len(textures))], draw_sprites()
    count = rng.integers(FEWEST_SPRITES, MOST_SPRITES + 1)
    boxes, sprites = np.zeros((frames, MOST_SPRITES, 4), np.float32), []
    # Sorted, so that which look covers which is the same in every video.
    for slot, look in enumerate(sorted(rng.choice(len(looks), count, replace=False))):
        side = int(rng.integers(SMALLEST_SIDE, LARGEST_SIDE + 1))
        sprites.append(looks[look].resize((side, side), Image.Resampling.BOX))
        boxes[:, slot] = bounce(rng, frames, side, texture.height, texture.width)
    media.write_video(path, render(texture, sprites, boxes), frame_rate=25)
    return boxes


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("out", type=Path, metavar="OUT")
    options = {  # default, least, meaning
        "seed": (0, 0, "picks the backgrounds, sprites and paths"),
        "videos": (60, 1, "videos to train on"),
        "held_out": (10, 1, "videos to score on"),
        "frames": (100, 1, "frames in each video"),
        "height": (128, LARGEST_SIDE + 2, "in pixels"),
        "width": (160, LARGEST_SIDE + 2, "in pixels"),
        "textures": (1, 1, "backgrounds that the videos draw from"),
    }
    for name, (default, _, meaning) in options.items():
        flag = "--" + name.replace("_", "-")
        parser.add_argument(flag, type=int, default=default, help=f"{meaning} ({default})")
    arguments = parser.parse_args()
    for name, (_, least, _) in options.items():
        if getattr(arguments, name) < least:
            parser.error(f"--{name.replace('_', '-')} must be at least {least}")
    for name in ("videos", "held_out", "truth.npz"):
        if (arguments.out / name).exists():
            parser.error(f"{arguments.out / name} exists already; choose another OUT")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    # Separate streams keep the held-out videos the same for any number of training videos.
    texture_rng, training_rng, held_out_rng = np.random.default_rng(arguments.seed).spawn(3)
    textures = [
        draw_texture(texture_rng, arguments.height, arguments.width)
        for _ in range(arguments.textures)
    ]
    for index in range(arguments.videos):
        path = arguments.out / "videos" / f"sprites_{index:04}.mp4"
        write_video(path, training_rng, textures, arguments.frames)
    paths = [arguments.out / "held_out" / f"held_out_{i:04}.mp4" for i in range(arguments.held_out)]
    boxes = np.stack([write_video(p, held_out_rng, textures, arguments.frames) for p in paths])
    present = boxes[..., 2] > 0
    ids = np.broadcast_to(np.arange(MOST_SPRITES, dtype=np.int32), present.shape)
    names = [path.name for path in paths]
    np.savez(arguments.out / "truth.npz", names=names, boxes=boxes, present=present, ids=ids)
    print(f"Wrote {arguments.videos} + {arguments.held_out} videos to {arguments.out}")


if __name__ == "__main__":
    main()
