"""Reads the files that people write, up to a limit on their size."""

import contextlib
import functools
import io
import itertools
import json
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_YAML_BYTES = 2**24

# What a value of the wrong type or size raises when it is used.
_MISFITS = (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError)


@contextlib.contextmanager
def interpreting(complaint: str) -> Iterator[None]:
    """For taking a file's values apart: a misfit becomes a `ValueError` that starts with
    `complaint`. Numbers that overflow become infinite, for the caller to check."""
    try:
        with np.errstate(all="ignore"):
            yield
    except _MISFITS as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise ValueError(f"{complaint}: {' '.join(cause.split()):.500}") from None


@contextlib.contextmanager
def decoding(complaint: str) -> Iterator[None]:
    """For another library's reader, which raises and warns as a damaged file happens to make it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:
        raise ValueError(f"{complaint}: {str(error) or repr(error)}") from None


def check_bytes(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(f"{path} is over the limit of {limit:,} bytes")


def check_version(source: object, version: object, known: int) -> None:
    if version != known:
        advice = ": upgrade heeler" if isinstance(version, int) and version > known else ""
        raise ValueError(
            f"{source} has format version {version!r:.40}, and this heeler reads version {known}"
            + advice
        )


def read_bytes(path: Path, limit: int) -> bytes:
    # The size is looked at first, so that a huge file is refused at once. A pipe has no size.
    check_bytes(path, size := path.stat().st_size, limit)
    with path.open("rb") as file:
        content = file.read(-1 if size else limit + 1)
    check_bytes(path, len(content), limit)
    return content


def read_text(path: Path, limit: int) -> str:
    """Each kind of line end becomes a newline."""
    with contextlib.suppress(UnicodeDecodeError):
        text = io.TextIOWrapper(io.BytesIO(read_bytes(path, limit)), "utf-8-sig").read()
        if "\0" not in text:  # pandas would end a number there
            return text
    raise ValueError(
        f"{path} is not UTF-8 text. An image or other binary file will not do here: "
        "save it as plain text, in UTF-8"
    )


def read_json(path: Path, limit: int) -> Any:
    content = read_bytes(path, limit)
    with interpreting(f"{path} is damaged, as it is not valid JSON"):
        return json.loads(content)


def read_image(path: Path, check_size: Callable[[int, int], None]) -> "Image":
    """`check_size` gets the rows and columns before the pixels are unpacked."""
    from PIL import Image, UnidentifiedImageError

    with path.open("rb") as file, decoding(f"cannot read {path}"):
        try:
            image = Image.open(file)
        except UnidentifiedImageError:
            raise ValueError("it is damaged, or is not an image") from None
        check_size(image.height, image.width)
        image.load()
    return image


def parse_yaml(text: str | bytes, source: object) -> Any:
    import yaml

    @functools.cache
    def size(node: yaml.Node) -> int:
        """About its length, with the aliases written out."""
        if isinstance(node, yaml.ScalarNode):
            return len(node.value) + 1
        is_list = isinstance(node, yaml.SequenceNode)
        return 1 + sum(map(size, node.value if is_list else itertools.chain(*node.value)))

    def mistake(problem: str, node: yaml.Node) -> yaml.YAMLError:
        return yaml.MarkedYAMLError(None, None, problem, node.start_mark)

    # libyaml parses. Its composer is left out, as deep nesting would overflow the C stack.
    class Loader(yaml.composer.Composer, yaml.CSafeLoader):
        def __init__(self, stream: str | bytes) -> None:
            yaml.CSafeLoader.__init__(self, stream)
            yaml.composer.Composer.__init__(self)

        def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
            """PyYAML would keep the last of two equal keys, without a word."""
            node, seen = super().compose_mapping_node(anchor), set()
            for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
                if key.value.lower() in seen:
                    raise mistake(f"{key.value} is given twice", key)
                seen.add(key.value.lower())
            return node

        def construct_document(self, node: yaml.Node) -> Any:
            if size(node) > MAX_YAML_BYTES:
                raise mistake(
                    f"its aliases take it over the limit of {MAX_YAML_BYTES:,} bytes", node
                )
            return super().construct_document(node)

        def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
            # YAML 1.1 makes 8 of 010, and 90 of 1:30. As text, the first is taken for 10.
            if node.tag.endswith((":int", ":float")) and re.match(
                r"[-+]?0\d+$|.*:", str(node.value)
            ):
                return node.value
            try:
                return super().construct_object(node, deep)
            except _MISFITS:
                kind = node.tag.rpartition(":")[2]
                raise mistake(f"{node.value!r:.40} is not a valid {kind}", node) from None

    try:
        # ROS's tools end each message with ---, which begins an empty document.
        documents = [each for each in yaml.load_all(text, Loader) if each is not None]
    except (yaml.YAMLError, *_MISFITS) as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        raise ValueError(
            f"{source}{line}: not valid YAML: {getattr(error, 'problem', error)}"
        ) from None
    if len(documents) > 1:
        raise ValueError(f"{source} holds {len(documents)} YAML documents, and may hold one")
    return documents[0] if documents else None


def read_yaml(path: Path) -> Any:
    return parse_yaml(read_bytes(path, MAX_YAML_BYTES), path)
