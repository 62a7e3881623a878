"""One colour for each predicate, readable with every common kind of colour blindness."""

from collections.abc import Iterable, Iterator
from itertools import count

from armsight.values import UNKNOWN

RGB = tuple[int, int, int]

WHITE: RGB = (255, 255, 255)
NEAR_BLACK: RGB = (16, 18, 22)
UNKNOWN_GREY: RGB = (112, 116, 124)
ALARM_RED: RGB = (196, 32, 48)

# Okabe and Ito's seven colours, and then five of Paul Tol's.
_USUAL: dict[str, RGB] = {
    "Seizing": (86, 180, 233),
    "Grasping": (213, 94, 0),
    "Stretching-up": (240, 228, 66),
    "Stretching-down": (0, 158, 115),
    "Carrying": (230, 159, 0),
    "Releasing": (204, 121, 167),
    "Resting": (0, 114, 178),
}
_MORE: tuple[RGB, ...] = ((204, 238, 255), (136, 34, 85), (238, 238, 187), (102, 102, 51), (81, 60, 190))


def predicate_colours(predicates: Iterable[str]) -> dict[str, RGB]:
    """Choose a different colour for each predicate, and grey for `Unknown`.

    The default predicates always get the same ones. Other words take what is left in the order given; past twelve,
    the colours come round again, each time paler.
    """
    words = [word for word in dict.fromkeys(predicates) if word != UNKNOWN]
    taken = {_USUAL[word] for word in words if word in _USUAL}
    spare = (colour for colour in _endless_colours() if colour not in taken)
    return {word: _USUAL.get(word) or next(spare) for word in words} | {UNKNOWN: UNKNOWN_GREY}


def blend(colour: RGB, other: RGB, share: float) -> RGB:
    """Mix a share of another colour, from 0 to 1, into a colour."""
    red, green, blue = (round(a + share * (b - a)) for a, b in zip(colour, other, strict=True))
    return red, green, blue


def ink_on(colour: RGB) -> RGB:
    """Choose near-black or white, whichever reads better on a colour."""
    red, green, blue = ((value / 255) ** 2.2 for value in colour)
    luminance = 0.2126 * red + 0.7152 * green + 0.0722 * blue  # As sRGB defines it.
    return NEAR_BLACK if luminance > 0.2 else WHITE


def _endless_colours() -> Iterator[RGB]:
    for turn in count():
        paleness = turn / (turn + 1.5)
        for colour in (*_USUAL.values(), *_MORE):
            yield blend(colour, WHITE, paleness)
