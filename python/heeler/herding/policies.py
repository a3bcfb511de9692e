"""Finds a shepherd by its name."""

import contextlib
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from heeler.herding.config import HerdingConfig
from heeler.herding.novice import Novice
from heeler.herding.scripted import ScriptedShepherd
from heeler.herding.teams import SplitFlock, Team, check_team_size
from heeler.learning.diffusion.config import Sampling
from heeler.policies import Policy, UserPolicy, bind_env_config, import_object, names_object
from heeler.runs import PathLike
from heeler.settings import unknown, within

if TYPE_CHECKING:
    from torch import nn

    from heeler.learning.diffusion.model import DiffusionModel

PolicySource: TypeAlias = "PathLike | Policy | DiffusionModel | Callable[..., Any] | Sequence[Any]"

SCRIPTED = ("expert", "strombom", "novice")
SHIPPED = Path(__file__).with_name("diffusion.safetensors")


def load_policy(
    policy: PolicySource,
    num_dogs: int | None = None,
    seed: int = 0,
    *,
    config: HerdingConfig | None = None,
    noise: float | None = None,
    sampling: Sampling | None = None,
    device: str = "cpu",
    num_threads: int | None = None,
    split_flock: bool = False,
) -> Policy:
    """A policy for observations [worlds, 2 * (dogs + sheep + 1)], of any number of sheep.

    Args:
        policy: "diffusion", "expert", "strombom", "novice", a trained policy's file, folder or
            model, "module:object", or a policy, class or function of your own. A list has one of
            those for each dog.
        num_dogs: By default that of `config`.
        seed: Of the policy's own randomness.
        config: The game that a scripted shepherd expects. By default the "game" preset. With
            a `config`, an already loaded `policy` is copied and configured for that game.
        noise: The weight of a random direction in a scripted shepherd's action. With any noise,
            the expert also leans to one side of the flock, drawn for each episode.
        sampling: How a trained policy draws its chunks.
        device: Where a trained policy runs.
        num_threads: For a scripted shepherd. By default one for each CPU.
        split_flock: Each dog herds its own share of the sheep, as if it were alone with them.
    """
    game = HerdingConfig.of(config, **{} if num_dogs is None else {"num_dogs": num_dogs})
    how: dict[str, Any] = {"noise": noise, "sampling": sampling, "device": device}
    if split_flock:
        if isinstance(policy, list | tuple):
            raise ValueError("split_flock takes one policy for all the dogs, not a list")
        team = SplitFlock(load_policy(policy, 1, seed, config=config, **how), game.num_dogs)
        return team if config is None else team.bind_env_config(game)
    if isinstance(policy, list | tuple):
        return _load_team(policy, game.num_dogs, seed, config, how)
    if noise and policy not in SCRIPTED:
        raise ValueError(f"only the scripted shepherds take noise: {', '.join(SCRIPTED)}")
    if not is_trained(policy):
        if device != "cpu" or (sampling and sampling.model_fields_set):
            raise ValueError("only a trained policy takes a device or sampling options")
        if policy in SCRIPTED:
            script = ScriptedShepherd(policy != "strombom", game, seed, noise, num_threads)
            return Novice(script, seed) if policy == "novice" else script
        if isinstance(policy, str):
            loaded: Policy = UserPolicy(import_object(policy))
        else:
            is_ready = isinstance(policy, Policy) and not isinstance(policy, type)
            loaded = cast(Policy, policy) if is_ready else UserPolicy(policy)
        return loaded if config is None else bind_env_config(loaded, game)

    from heeler.herding.learned import LearnedShepherd
    from heeler.learning.devices import checked_device

    model = load_model(cast(PathLike, policy)).to(checked_device(device))
    with contextlib.nullcontext() if model is policy else within(policy):
        return LearnedShepherd(model, game.num_dogs, seed, sampling)


def _load_team(
    members: Sequence[Any],
    num_dogs: int,
    seed: int,
    config: HerdingConfig | None,
    how: dict[str, Any],
) -> Team:
    """An option goes to the members that take it. If none does, it goes to all, to be refused."""
    check_team_size(len(members), num_dogs)
    keys = [each if isinstance(each, str) else id(each) for each in members]
    sources = {key: each for key, each in zip(keys, members, strict=True) if each is not None}
    taken = {name for name in how for each in sources.values() if _takes(each, name)}
    loaded = {}
    for key, each in sources.items():
        own = {name: how[name] for name in how if name not in taken or _takes(each, name)}
        loaded[key] = load_policy(each, num_dogs, seed, config=config, **own)
    return Team([loaded.get(key) for key in keys])


def _takes(policy: Any, option: str) -> bool:
    return policy in SCRIPTED if option == "noise" else is_trained(policy)


def load_model(
    source: "PathLike | DiffusionModel", network: "nn.Module | None" = None
) -> "DiffusionModel":
    from heeler.learning.diffusion.model import DiffusionModel

    if isinstance(source, DiffusionModel):
        return source
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f'a model is "diffusion", a path or a DiffusionModel, not {source!r:.60}')
    return DiffusionModel.load(SHIPPED if source == "diffusion" else source, network)


def player_name(policy: PolicySource) -> str:
    if isinstance(policy, list | tuple):
        return ", ".join(map(player_name, policy))
    if not isinstance(policy, str | os.PathLike):
        return type(policy).__name__
    return f"scripted {policy}" if policy in SCRIPTED else os.fspath(policy)


def is_trained(policy: object) -> bool:
    """Whether it is a `DiffusionModel` or names one's file, found out without loading torch."""
    if not isinstance(policy, str):
        return isinstance(policy, os.PathLike) or (
            hasattr(policy, "denoiser") and not hasattr(policy, "reset")
        )
    if policy in SCRIPTED or names_object(policy):
        return False
    is_path = Path(policy).exists() or not re.fullmatch(r"\w*", policy)
    if policy != "diffusion" and (not is_path or policy.endswith(".py")):
        raise unknown("policy", policy, ("diffusion", *SCRIPTED, "a path", "module:object"))
    return True
