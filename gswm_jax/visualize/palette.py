"""The colours of the pictures."""

Colour = tuple[int, int, int]

INK: Colour = (17, 20, 28)
PAPER: Colour = (236, 239, 244)
BACKDROP: Colour = (36, 41, 54)

# Light enough to carry dark text, and ordered so that neighbouring ids differ most.
_BY_ID: tuple[Colour, ...] = (
    (74, 222, 128),
    (251, 146, 60),
    (96, 190, 255),
    (244, 114, 182),
    (250, 220, 70),
    (178, 150, 255),
    (45, 212, 191),
    (255, 110, 110),
    (190, 235, 90),
    (225, 195, 160),
    (150, 235, 255),
    (230, 130, 250),
)


def colour_of(identity: int) -> Colour:
    return _BY_ID[identity % len(_BY_ID)]
