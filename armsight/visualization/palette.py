"""One colour for each predicate, readable with every common kind of colour blindness."""

from collections.abc import Iterable
from itertools import count

from armsight.values import UNKNOWN

RGB = tuple[int, int, int]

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
    """A different colour for each word, and grey for `Unknown`.

    The default predicates always get the same ones. Other words take what is left in the order given; past twelve,
    the colours come round again, each time paler.
    """
    words = [word for word in dict.fromkeys(predicates) if word != UNKNOWN]
    taken = {_USUAL[word] for word in words if word in _USUAL}
    spare = (
        paler
        for turn in count()
        for colour in (*_USUAL.values(), *_MORE)
        if (paler := blend(colour, (255, 255, 255), turn / (turn + 1.5))) not in taken
    )
    return {word: _USUAL.get(word) or next(spare) for word in words} | {UNKNOWN: UNKNOWN_GREY}


def blend(colour: RGB, other: RGB, share: float) -> RGB:
    red, green, blue = (round(a + share * (b - a)) for a, b in zip(colour, other, strict=True))
    return red, green, blue


def ink_on(colour: RGB) -> RGB:
    """Near-black or white, whichever reads better on this colour."""
    luminance = sum(w * (c / 255) ** 2.2 for w, c in zip((0.2126, 0.7152, 0.0722), colour, strict=True))
    return (16, 18, 22) if luminance > 0.2 else (255, 255, 255)
