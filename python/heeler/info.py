"""`heeler info`."""

import json
from importlib import metadata

from heeler import _core
from heeler.command import JsonOption
from heeler.extras import requirements


def installed_extras() -> dict[str, bool]:
    """Whether each extra's packages are all present."""
    return {
        extra: all(any(True for _ in metadata.distributions(name=name)) for name in packages)
        for extra, packages in requirements().items()
    }


def info(output: JsonOption) -> None:
    """Shows the version, the instruction set in use, the threads and the installed extras."""
    version, extras = metadata.version("heeler"), installed_extras()
    isa, supported, threads = _core.current_isa(), _core.supported_isas(), _core.available_threads()
    if output.json:
        facts = {"version": version, "isa": isa, "supported_isas": supported, "threads": threads}
        print(json.dumps(facts | {"extras": extras}))
        return
    print(f"heeler {version}")
    print(f"instruction set: {isa} (this CPU runs {', '.join(supported)})")
    print(f"threads: {threads}")
    for extra, present in extras.items():
        print(f"extra {extra}: {'installed' if present else 'not installed'}")
