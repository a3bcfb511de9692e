"""Plays whole episodes with a policy, a block of worlds at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from heeler.cluster import spread
from heeler.envs import MAX_EPISODES, Flags, Floats, checked_seed, whole_number
from heeler.herding.config import NUMBER_NAMES, HerdingConfig
from heeler.herding.episode import Episode
from heeler.herding.observations import split
from heeler.herding.policies import PolicySource, load_policy
from heeler.herding.vector_env import HerdingVectorEnv
from heeler.policies import Policy, bind_env_config

ROLLOUTS = 50  # the games that measure success during training
# A block's size depends on the game alone, as torch's rounding depends on a batch's size.
WORLDS_PER_BLOCK = 250
SHEEP_PER_BLOCK = 16_384

Purpose = Literal["demonstration", "evaluation", "play", "validation"]


def episode_seeds(purpose: Purpose, seed: int, episodes: int) -> NDArray[np.uint64]:
    """A world's seed for each episode. No two purposes or seeds share games."""
    count = whole_number("episodes", episodes, 1, MAX_EPISODES)
    sequence = np.random.SeedSequence(checked_seed(seed), spawn_key=tuple(purpose.encode()))
    return sequence.generate_state(count, np.uint64).astype(np.uint64)


@dataclass(frozen=True)
class Block:
    """One episode in each of some worlds."""

    end: int  # the number of episodes in this block and those before it
    won: Flags
    steps: NDArray[np.int64]
    episodes: list[Episode]  # empty unless recorded


def play_blocks(
    policy: Policy,
    config: HerdingConfig,
    seeds: NDArray[np.uint64],
    record: bool,
    *,
    most_worlds: int = WORLDS_PER_BLOCK,
    places: Mapping[str, Floats] | None = None,
) -> Iterator[Block]:
    """An episode lasts until the game ends it. It counts as won if any of its steps was.

    `places` has reset options, with a row for each episode.
    """
    size = max(1, min(most_worlds, WORLDS_PER_BLOCK, SHEEP_PER_BLOCK // config.num_sheep))

    def play(start: int) -> Block:
        part = slice(start, start + size)
        count = len(seeds[part])
        envs = HerdingVectorEnv(
            count, config.for_worlds(part, len(seeds)), autoreset_mode="disabled"
        )
        starts = {name: each[part] for name, each in (places or {}).items()}
        observations, _ = envs.reset(seed=seeds[part], options=starts)
        block_policy = policy
        if config.per_env_names:
            padded_indices = [min(index, count - 1) for index in range(size)]
            block_policy = bind_env_config(policy, envs.config.select_envs(padded_indices))
        block_policy.reset(np.ones(size, np.bool_))
        won, over = np.zeros((2, count), np.bool_)
        steps = np.zeros(count, np.int64)
        frames = [(np.arange(count), observations)]
        while not over.all():
            steps += ~(over | won)
            actions = _act(block_policy, observations, size, config.num_dogs)
            observations, _, terminated, truncated, info = envs.step(actions)
            if record:
                frames.append((running := (~over).nonzero()[0], observations[running]))
            won, over = won | info["won"], terminated | truncated
        episodes = episodes_of(envs, frames, seeds[part], won) if record else []
        return Block(start + count, won, steps, episodes)

    return spread(play, range(0, len(seeds), size))


def _act(policy: Policy, observations: Floats, size: int, num_dogs: int) -> Floats:
    """The policy always gets a full block: a short one is filled up with its last row."""
    actions = policy(observations.take(np.arange(size), axis=0, mode="clip"))
    if np.shape(actions) != (size, 2 * num_dogs):
        raise ValueError(
            f"the policy's actions have shape {np.shape(actions)}, not {(size, 2 * num_dogs)}: it "
            f"must be made for num_dogs={num_dogs}"
        )
    return actions[: len(observations)]


def episodes_of(
    envs: HerdingVectorEnv,
    frames: list[tuple[NDArray[np.intp], Floats]],
    seeds: NDArray[np.uint64],
    won: Flags,
) -> list[Episode]:
    """A frame has the numbers of the worlds that were still playing, and their observations."""
    worlds, rows = (np.concatenate(part) for part in zip(*frames, strict=True))
    by_world = np.split(worlds.argsort(kind="stable"), np.bincount(worlds).cumsum()[:-1])

    # Each episode keeps the numbers that its own world had, in place of a range or a list.
    config = envs.config
    varied = [name for name in NUMBER_NAMES if config.varies(name)]
    settings = config.model_dump(mode="json", exclude=set(varied))
    episodes = []
    for world, state in enumerate(envs.get_state()):
        dogs, sheep, goal = split(rows[by_world[world]], config.num_dogs)
        meta: dict[str, Any] = {
            "settings": settings | {name: float(state[name]) for name in varied},
            "seed": int(seeds[world]),
            "won": bool(won[world]),
        }
        episodes.append(Episode(dogs, sheep, goal[0], meta))
    return episodes


def play_episodes(
    policy: PolicySource,
    episodes: int = 1,
    seed: int = 0,
    *,
    config: HerdingConfig | None = None,
    **options: Any,
) -> list[Episode]:
    """The games that `evaluate` plays with these arguments, with every position kept."""
    game = HerdingConfig.of(config, **options)
    seeds = episode_seeds("evaluation", seed, episodes)
    blocks = play_blocks(load_policy(policy, seed=seed, config=game), game, seeds, record=True)
    return [episode for block in blocks for episode in block.episodes]
