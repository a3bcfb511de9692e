"""The `heeler` command. It joins the domains' commands, and loads only the one asked for."""

import contextlib
import io
import pkgutil
import re
import sys
import warnings
from pathlib import Path

from heeler import interrupts, ranks
from heeler.locks import lock_scope, release_locks

# Each command's function, and the line that lists it.
COMMANDS = {
    "demo": ("heeler.demo:demo", "show herding, planning and pursuit"),
    "info": ("heeler.info:info", "show the version, instruction set, threads and extras"),
    "herd play": ("heeler.herding.commands:play", "herd the sheep yourself, and record the games"),
    "herd collect": ("heeler.herding.commands:collect", "record a shepherd's games"),
    "herd train": ("heeler.herding.commands:train", "train a Diffusion Policy on recorded games"),
    "herd eval": (
        "heeler.herding.commands:evaluate",
        "measure how often and how soon a policy wins",
    ),
    "herd compare": ("heeler.herding.commands:compare", "run policies and recordings side by side"),
    "herd plot": ("heeler.herding.commands:plot", "draw recorded games' paths in one picture"),
    "herd convert": ("heeler.herding.commands:convert", "turn recordings into zarr, or back"),
    "pursuit play": ("heeler.pursuit.commands:play", "fly the evader or the interceptor yourself"),
    "pursuit train": (
        "heeler.pursuit.commands:train",
        "train levels of teams and evaders, and teams that adapt",
    ),
    "pursuit eval": ("heeler.pursuit.commands:evaluate", "play every team against every evader"),
    "pursuit fly": ("heeler.pursuit.commands:fly", "fly the players in MuJoCo or AirSim"),
    "plan solve": (
        "heeler.planning.commands:solve",
        "find a path on a map or for an arm, and draw it",
    ),
    "plan train": ("heeler.planning.commands:train", "learn a sampler for a family of problems"),
    "plan eval": ("heeler.planning.commands:evaluate", "compare planners and samplers"),
    "plan spherize": (
        "heeler.planning.arm.commands:spherize",
        "cover a robot's meshes with spheres",
    ),
}

# The commands that run under torchrun, each with a second flag for the options that torchrun's own
# parser rejects as abbreviations of --start-method and --run-path.
DISTRIBUTED = {"herd train": {"start": "--start-from"}, "pursuit train": {"run": "--from-run"}}

MISTAKE = 2


def launch() -> None:
    """The program itself."""
    warnings.formatwarning = lambda message, *_: f"heeler: warning: {message}\n"
    with contextlib.redirect_stdout(io.StringIO() if ranks.RANK else sys.stdout):
        sys.exit(interrupts.run_interruptibly(main, release_locks))


def main(arguments: list[str] | None = None) -> int:
    try:
        with lock_scope(delegates=True):
            _dispatch(sys.argv[1:] if arguments is None else arguments)
    except KeyboardInterrupt:
        print(interrupts.MESSAGE, file=sys.stderr)
        return interrupts.EXIT_INTERRUPTED
    except (ValueError, OSError, ImportError, MemoryError) as error:
        cause = re.sub(r"^\[Errno \d+\] ", "", " ".join(str(error).split()))
        print("heeler:", cause or repr(error), file=sys.stderr)
        return MISTAKE
    return 0


def _dispatch(arguments: list[str]) -> None:
    arguments = ["info"] if arguments == ["--version"] else arguments
    for name, (function, _) in COMMANDS.items():
        words = name.split()
        if arguments[: len(words)] == words:
            from heeler.command import run_command

            if ranks.COUNT > 1 and name not in DISTRIBUTED:
                raise ValueError(f"only {' and '.join(DISTRIBUTED)} run under torchrun")
            sys.path.append(str(Path.cwd()))  # where a user's module:object is likely to be
            command, aliases = pkgutil.resolve_name(function), DISTRIBUTED.get(name, {})
            return run_command(command, f"heeler {name}", arguments[len(words) :], aliases)

    words = [word for word in arguments if word not in ("-h", "--help")][:2]
    listed = [name for name in COMMANDS if name.split()[: len(words)] == words]
    if not listed:
        from heeler.settings import unknown

        raise unknown("command", " ".join(words), COMMANDS)
    print("usage: heeler COMMAND [options]\n")
    for name in listed:
        print(f"  {name:<15}{COMMANDS[name][1]}")
    print("\nheeler COMMAND --help lists a command's options.")
    return None
