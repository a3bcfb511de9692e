"""The packages that heeler does without, until a feature needs one."""

import contextlib
import re
from collections.abc import Iterator
from importlib import metadata


def requirements() -> dict[str, dict[str, str]]:
    """For each extra, its packages and their versions."""
    extras: dict[str, dict[str, str]] = {}
    for requirement in metadata.requires("heeler") or []:
        if found := re.match(r"([\w.-]+)([^;]*);.*extra == .([\w-]+)", requirement):
            package, versions, extra = found.groups()
            extras.setdefault(extra, {})[package] = versions.strip()
    return extras


@contextlib.contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Goes round the imports, to name the install line if one fails."""
    try:
        yield
    except ModuleNotFoundError as error:
        packages = " ".join(f'"{"".join(each)}"' for each in requirements()[extra].items())
        raise ModuleNotFoundError(
            f"{feature} needs the {extra} extra. Run pip install {packages}, "
            f'or build heeler anew in its folder with pip install ".[{extra}]"'
        ) from error
