"""`run.json`, which holds the game and the settings that a run was trained with."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from heeler.files import check_version, interpreting, read_json
from heeler.pursuit.config import PursuitConfig
from heeler.runs import PathLike, write_json

RUN_FILE = "run.json"
FORMAT_VERSION = 1
MAX_BYTES = 2**30


def write_run(folder: Path, game: PursuitConfig, training: dict[str, Any]) -> None:
    content = {"format_version": FORMAT_VERSION, "game": game.describe(), "training": training}
    write_json(folder / RUN_FILE, content)


def read_run(folder: PathLike) -> tuple[PursuitConfig, dict[str, Any]]:
    path = Path(folder, RUN_FILE)
    if not path.is_file():
        raise ValueError(f"{folder} is not a run of heeler pursuit train: it has no {RUN_FILE}")
    content = read_json(path, MAX_BYTES)
    version = content.get("format_version") if isinstance(content, dict) else None
    check_version(path, version, FORMAT_VERSION)
    with interpreting(f"{path} is damaged"):
        return PursuitConfig.from_description(content["game"]), dict(content["training"])


def game_of(
    run: PathLike | None, config: PursuitConfig | None, options: Mapping[str, Any]
) -> PursuitConfig:
    """The options that were given, on top of the run's own game if there is a run."""
    given = PursuitConfig.of(config, **options)
    if run is None:
        return given
    return read_run(run)[0].replace(
        **{name: getattr(given, name) for name in given.model_fields_set}
    )
