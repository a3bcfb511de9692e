"""Writes the API reference from the signatures and docstrings: make api"""

import ast
import functools
import importlib
import inspect
import itertools
import pkgutil
import re
from pathlib import Path

from heeler.settings import Settings

PAGES = ("herding", "pursuit", "planning", "learning")
# What is public beside a package's own names: keywords' groups, results, and other modules.
OTHERS = {
    "herding": "herding.options.CompareConfig herding.options.PlayConfig "
    "herding.collection.Collection herding.comparison.Comparison",
    "pursuit": "pursuit.flight.weather.Conditions pursuit.flight.airsim_settings.AirSimOptions "
    "pursuit.training.Run",
    "planning": "planning.worlds.Pendulum planning.arm.trajectory.Timing",
    "learning": "learning.diffusion.trainer.Training learning.ppo.trainer.Training "
    "learning.ppo.network.Architecture sb3.make_vec_env cluster.on_ray ranks.share_of",
}
HEAD = """<!-- Written by `make api`: edit the docstrings. -->

`progress` is a function that is called with the work done so far, and the total."""
# Members that only heeler itself calls, by class.
INTERNAL = {
    "*": "core close_extras resolve_query list_geometry of joined act writeable duel "
    "semantics all_joints",
    "ArmWorld": "assembly checked_path",
    "Demonstrations": "split fingerprint",
    "DiffusionModel": "check_denoiser piece exercise forward",
    "FunctionWorld": "are_valid",
    "Games": "model start new_observations observe advance",
    "LearnedSampler": "layers_for",
    "Robot": "link_index check_joint_names resolve_joints resolve_joint_states find_link "
    "joints_of rest find_end_effector pose_of gripper_at default_scaling overlapping_pairs "
    "always_touching_pairs",
    "Result": "trace",
    "Scene": "add change edit get_snapshot",
}


def signature(name, function):
    """Without the types, which an editor shows."""
    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.name not in ("self", "cls"):
            parameters.append(parameter.replace(annotation=parameter.empty))
    text = re.sub(r"<function .*? at \w+>", "…", str(inspect.Signature(parameters)))
    return name + re.sub(r"<(\w+\.\w+): .*?>", r"\1", text)


def prose(thing):
    """A docstring's `Args` and `Raises` become lists, and its `Returns` a sentence."""
    text, _, arguments = inspect.cleandoc(thing.__doc__ or "").partition("\nArgs:\n")
    listed = re.sub(r"^    (\**\w+):", r"- `\1`:", re.sub(r"\n {8}", " ", arguments), flags=re.M)
    listed = re.sub(r"\n {4}", " ", listed)
    return f"{text}\n{listed}".strip()


def one_line(text):
    return " ".join(text.split()).replace("|", r"\|")


def options(group):
    yield "| Option | Default | Meaning |\n|---|---|---|"
    for name, field in group.model_fields.items():
        default = "required" if field.is_required() else f"`{field.get_default()!r}`"
        yield f"| `{name}` | {default} | {one_line(field.description or '')} |"


def fields(kind):
    """Its attributes, each with the string that follows it in the source."""
    body = ast.parse(inspect.getsource(kind)).body[0].body
    for node, after in itertools.pairwise([*body, None]):
        if isinstance(node, ast.AnnAssign):
            yield node.target.id, after.value.value if isinstance(after, ast.Expr) else ""
        elif getattr(node, "name", "") == "__init__":
            stores = (n for n in ast.walk(node) if isinstance(getattr(n, "ctx", None), ast.Store))
            yield from ((n.attr, "") for n in stores if isinstance(n, ast.Attribute))


def members(kind):
    """A base that has an entry of its own is not repeated."""
    found = {}
    for base in reversed(kind.__mro__):
        if base.__module__.startswith("heeler") and (base is kind or base not in listed_classes()):
            found |= {n: (n, text) for n, text in fields(base) if text or n not in found}
            for name, member in vars(base).items():
                if inspect.isfunction(member := getattr(member, "__func__", member)):
                    found[name] = signature(name, member), prose(member)
                elif isinstance(member, property | functools.cached_property):
                    found[name] = name, prose(member)
    hidden = INTERNAL.get(kind.__name__, "").split() + INTERNAL["*"].split()
    shown = [each for name, each in found.items() if name[0] != "_" and name not in hidden]
    if plain := [f"`{call}`" for call, text in shown if not text]:
        yield f"- {', '.join(plain)}"
    yield from (f"- `{call}`: {one_line(text)}" for call, text in shown if text)


def entry(name, thing):
    if not callable(thing):
        return f"## {name}\n\n```\n{thing!r}\n```"
    if not prose(thing) or prose(thing).startswith(f"{thing.__name__}("):
        raise SystemExit(f"{name} needs a docstring")
    if isinstance(thing, type) and issubclass(thing, Settings):
        # A docstring that is no sentence is only a heading for --help.
        parts = [prose(thing) * ("." in prose(thing)), "\n".join(options(thing))]
    else:
        call = thing.__init__ if inspect.isfunction(getattr(thing, "__init__", None)) else thing
        parts = [f"`{signature(name, call)}`", prose(thing)]
        if isinstance(thing, type):
            bases = [base.__name__ for base in thing.__mro__[1:] if base in listed_classes()]
            parts += ["\n".join(members(thing)), *(f"The rest is as in `{b}`." for b in bases)]
    return "\n\n".join(filter(None, [f"## {name}", *parts]))


def names_of(package):
    module = importlib.import_module(f"heeler.{package}")
    found = {name: getattr(module, name) for name in module.__all__}
    public = {name: thing for name, thing in found.items() if not inspect.ismodule(thing)}
    others = (f"heeler.{name}" for name in OTHERS[package].split())
    public |= {name: pkgutil.resolve_name(name) for name in others}
    return public


@functools.cache
def listed_classes():
    return [each for page in PAGES for each in names_of(page).values() if isinstance(each, type)]


def page(package):
    names = names_of(package)
    index = ", ".join(f"[`{name}`](#{name.lower().replace('.', '')})" for name in names)
    head = f"# heeler.{package}\n\n{HEAD}\n\n{index}"
    return "\n\n".join([head, *(entry(*each) for each in names.items())]) + "\n"


if __name__ == "__main__":
    for package in PAGES:
        Path(__file__).with_name(f"{package}.md").write_text(page(package), encoding="utf-8")
