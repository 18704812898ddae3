"""Reads the strings by which timm configures RandAugment."""

import math
import re

from feedline import _native
from feedline.ops import _image_arguments as check

MOST_OPS = 1000

_DEFAULTS = {"m": 10.0, "n": 2.0, "p": 0.5, "mstd": 0.0, "mmax": 10.0, "inc": 0.0}
_SETTING = re.compile(r"(mstd|mmax|inc|m|n|p)(\d+(?:\.\d*)?)")

# `inc1` replaces each of these with the variant whose effect grows with the magnitude.
_VARIED = ("Posterize", "Solarize", "Color", "Contrast", "Brightness", "Sharpness")
_UNVARIED = (
    *("AutoContrast", "Equalize", "Invert", "SolarizeAdd", "Rotate"),
    *("ShearX", "ShearY", "TranslateXRel", "TranslateYRel"),
)
_THREE_AUGMENT = ("SolarizeIncreasing", "Desaturate", "GaussianBlur")
# The lists that `t` names, by the weight of their operations.
_WEIGHTED: dict[str, dict[float, tuple[str, ...]]] = {
    "t3aw": {
        6: _THREE_AUGMENT,
        3: ("Rotate",),
        2: ("ShearX", "ShearY"),
        1: (
            *("AutoContrast", "Equalize", "Invert", "PosterizeIncreasing", "ColorIncreasing"),
            *("ContrastIncreasing", "BrightnessIncreasing", "SharpnessIncreasing"),
        ),
    },
    "tweights": {
        3: ("Rotate",),
        2: ("ShearX", "ShearY"),
        1: ("TranslateXRel", "TranslateYRel"),
        0.25: ("AutoContrast", "ColorIncreasing", "SharpnessIncreasing"),
        0.05: (
            *("Equalize", "Invert", "SolarizeAdd", "PosterizeIncreasing", "SolarizeIncreasing"),
            *("ContrastIncreasing", "BrightnessIncreasing"),
        ),
    },
}


def timm_policy(config: str) -> _native.TimmPolicy:
    settings, choice = _parse(config)
    weights: list[float] = []
    if choice in _WEIGHTED:
        operations = [name for names in _WEIGHTED[choice].values() for name in names]
        weights = [weight for weight, names in _WEIGHTED[choice].items() for _ in names]
    elif choice == "t3a":
        operations = list(_THREE_AUGMENT)
    else:
        suffix = "Increasing" if settings["inc"] else ""
        operations = [*_UNVARIED, *(name + suffix for name in _VARIED)]
    return _native.TimmPolicy(
        operations,
        weights,
        int(check.number(f"n in {config!r}", settings["n"], 0, len(weights) or MOST_OPS)),
        check.number(f"p in {config!r}", settings["p"], 0, 1),
        check.number(f"m in {config!r}", settings["m"]),
        math.inf if settings["mstd"] > 100 else settings["mstd"],
        check.number(f"mmax in {config!r}", settings["mmax"]) or _DEFAULTS["mmax"],
    )


def _parse(config: str) -> tuple[dict[str, float], str | None]:
    """The numbers, and the part that names a list of operations if there is one."""
    if not isinstance(config, str):
        raise TypeError(f"config must be a string such as 'rand-m9-mstd0.5-inc1', got {config!r}")
    first, *parts = config.split("-")
    if first != "rand":
        raise ValueError(
            f"config must start with 'rand', as 'rand-m9-mstd0.5-inc1', got {config!r}"
        )
    settings, choice = dict(_DEFAULTS), None
    for part in parts:
        if setting := _SETTING.fullmatch(part):
            settings[setting[1]] = float(setting[2])
        elif part in ("t3a", *_WEIGHTED):
            choice = part
        else:
            raise ValueError(
                f"cannot read {part!r} in {config!r}: a part is one of {', '.join(_DEFAULTS)} "
                f"with a number, or one of t3a, {', '.join(_WEIGHTED)}"
            )
    return settings, choice
