"""Name the cameras of a recording, and find those that a user names.

A camera's *key* is what its recording calls it: a bag's topic, a data set's feature, or a video's name in a folder. Its
*name* is short, fits in a file's name, and depends on the key alone. So a station that was taught from
`/front/image_raw` also knows `observation.images.front` and `front.mp4`.
"""

import re
from collections.abc import Iterable, Sequence

from armsight.errors import ChoiceError, option

_FEATURE_PREFIX = re.compile(r"^observation\.(images?\.)?")
_PLAIN_TOPIC_WORDS = {"image", "images", "raw", "color", "colour", "rgb", "compressed"}


def camera_name(key: str) -> str:
    """Name the camera of a key. A name is its own name."""
    if "/" in key:
        words = [word for word in re.split("[/_]", key) if word.lower() not in _PLAIN_TOPIC_WORDS]
        key = "_".join(word for index, word in enumerate(words) if word and words[index - 1 : index] != [word])
    return re.sub(r"[^\w.-]+", "_", _FEATURE_PREFIX.sub("", key)).strip("._") or "camera"


def by_name(keys: Iterable[str]) -> dict[str, str]:
    """Give each camera's key by its name. Of keys that have one name, the first is taken."""
    named: dict[str, str] = {}
    for key in keys:
        named.setdefault(camera_name(key), key)
    return named


def listed_cameras(image: str | None) -> list[str]:
    """Split the option `image`, which may name several cameras with commas."""
    return list(dict.fromkeys(part.strip() for part in (image or "").split(",") if part.strip()))


def find_camera(wanted: str, keys: Sequence[str]) -> str | None:
    """Find the key that `wanted` is, or else the one whose camera it names."""
    same = [key for key in keys if key.strip("/") == wanted.strip("/")]
    named = [key for key in keys if camera_name(key).casefold() == camera_name(wanted).casefold()]
    ending = [key for key in keys if key.endswith(f".{wanted}")]
    return next(iter(same or named or (ending if len(ending) == 1 else [])), None)


def choose_key(source: object, wanted: str | None, keys: Sequence[str], usual: Sequence[str] | None = None) -> str:
    """Give the key of the one camera that is `wanted`, or else the only one of the `usual` keys.

    Raises:
        ChoiceError: `source` has no such camera, or there are several to choose from.
    """
    names = listed_cameras(wanted)
    chosen = [find_camera(name, keys) for name in names] or list(usual or keys)
    if len(chosen) == 1 and chosen[0] is not None:
        return chosen[0]
    cause = f"no camera {names[chosen.index(None)]!r}" if None in chosen else "several cameras"
    choices = keys if None in chosen else [key for key in chosen if key]
    raise ChoiceError(
        f"{source} has {cause}. Choose one with {option('image')} among: {', '.join(choices)}.", "image", choices
    )
