"""Makes a command of groups of `Settings`, so that each option is defined once.

A value comes from the command line, or else from the `--config` file, or else it is left unset.
Presets and resumed runs rely on knowing which values the user gave.
"""

import argparse
import inspect
import itertools
import json
import re
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, NoReturn, get_args, get_origin, get_type_hints

from heeler.files import parse_yaml, read_yaml
from heeler.settings import Settings, unknown, within, written_options

# Each parameter is annotated with a `Settings` class. The docstring is the command's help.
Command = Callable[..., None]


with warnings.catch_warnings():
    # Pydantic's models have a deprecated method of this name.
    warnings.filterwarnings("ignore", 'Field name "json"')

    class JsonOption(Settings):
        """Output"""

        json: bool = False  # type: ignore[assignment]
        """Print the figures as one JSON object, in place of a table."""

        def print_figures(
            self, figures: Mapping[str, Any], show: Callable[[], None], out: Path | None
        ) -> None:
            """Call it before the files are written, so that a full disk cannot lose the figures."""
            print(json.dumps({**figures, "out": out and str(out)})) if self.json else show()

        def print_saved(self, out: Path | None) -> None:
            if out is not None and not self.json:
                print(f"Saved in {out}")

        def report(self, figures: Mapping[str, Any], show: Callable[[], None], out: Path) -> None:
            """For work that is saved already."""
            self.print_figures(figures, show, out)
            self.print_saved(out)


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see {self.prog} --help)")


class _FlatList(argparse.Action):
    """Takes `1 2`, `1,2` and `[1, 2]` alike. A mapping in braces is one item."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        parts = ([value] if value.startswith("{") else value.split(",") for value in values)
        items = (item.strip("[]() ") for part in parts for item in part)
        setattr(namespace, self.dest, [item for item in items if item])


def run_command(
    command: Command, name: str, arguments: list[str], aliases: Mapping[str, str]
) -> None:
    """Parses `arguments` and calls `command`. `aliases` maps an option's name to a second flag."""
    groups: list[type[Settings]] = [
        hint for parameter, hint in get_type_hints(command).items() if parameter != "return"
    ]
    names = [field for group in groups for field in group.model_fields]
    # argparse would take -1,2 for an option. It takes nothing with a space for one.
    arguments = [f" {word}" if re.match(r"-[\d.].*[,e]", word) else word for word in arguments]
    parsed, extra = _parser(command, name, groups, aliases).parse_known_args(arguments)
    given = vars(parsed)
    for field in _positional(groups):
        words = list(itertools.takewhile(lambda word: not word.startswith("-"), extra))
        if words and field not in given:
            info = groups[0].model_fields.get(field)
            given[field] = words if info and list[Path] in get_args(info.annotation) else words[0]
            extra = extra[len(words) if given[field] is words else 1 :]
    if extra and not extra[0].startswith("-"):
        raise ValueError(
            f"{extra[0]!r} belongs to no option. Name one, and write several values as [1,2]"
        )
    if extra:
        raise unknown("option", extra[0].partition("=")[0], [*map(_flag, names), *aliases.values()])
    values = _read_config(Path(given.pop("config")), names) if "config" in given else {}
    values |= given
    command(
        *(group(**{k: v for k, v in values.items() if k in group.model_fields}) for group in groups)
    )


def _positional(groups: list[type[Settings]]) -> dict[str, str]:
    """The options that need no flag, in order, and how the usage line shows each."""
    return dict(getattr(groups[0], "positional", {})) if groups else {}


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _parser(
    command: Command, name: str, groups: list[type[Settings]], aliases: Mapping[str, str]
) -> Parser:
    parser = Parser(
        prog=name,
        usage=" ".join(["%(prog)s", *_positional(groups).values(), "[options]"]),
        description=inspect.getdoc(command),
        argument_default=argparse.SUPPRESS,
    )
    if any(group.model_fields for group in groups):
        parser.add_argument(
            "--config", type=Path, metavar="FILE.yaml", help="Any of these options, by their names."
        )
    for index, group in enumerate(groups):
        section = (
            parser.add_argument_group(str(inspect.getdoc(group)).rstrip(".")) if index else parser
        )
        for field, info in group.model_fields.items():
            text = info.description or ""
            if not (info.is_required() or info.default_factory or info.default in (None, ())):
                text += f" (default: {info.default})"
            kinds = (info.annotation, *get_args(info.annotation))
            how: dict[str, Any] = {"metavar": "VALUE", "type": _structured}
            if info.annotation is bool:
                how = {"action": argparse.BooleanOptionalAction}
            elif get_origin(info.annotation) is Literal:
                how = {"metavar": "|".join(get_args(info.annotation))}
            elif list[Path] in kinds:
                how = {"metavar": "PATH", "nargs": "+"}
            elif list[str] in kinds or list[float] in kinds or list[int] in kinds:
                metavar = "NAME" if list[str] in kinds else "NUMBER"
                how = {"metavar": metavar, "nargs": "+", "action": _FlatList}
            elif any(get_origin(kind) is tuple for kind in kinds):
                how["type"] = _tuple
            elif Path in kinds or str in kinds:
                how = {"metavar": "PATH" if Path in kinds else "NAME"}
            flags = [_flag(field)]
            if field in aliases:
                flags.append(aliases[field])
                text += f" Under torchrun, write {aliases[field]}."
            section.add_argument(*flags, help=text.replace("%", "%%"), **how)
    return parser


def _structured(text: str) -> Any:
    """Lists and mappings are written as in YAML. Pydantic reads the rest."""
    try:
        return parse_yaml(text, repr(text)) if re.match(r"\s*[\[{]", text) else text
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _tuple(text: str) -> Any:
    """Its brackets may be left out."""
    return _structured(f"[{text}]" if re.match(r"\s*[-+.\d][^,]*,", text) else text)


def _read_config(path: Path, names: list[str]) -> dict[str, Any]:
    written = read_yaml(path) or {}
    if not isinstance(written, dict):
        raise ValueError(f"{path} must have a line 'option: value' for each option")
    with within(path):
        return written_options(written, names)
