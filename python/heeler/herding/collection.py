"""Records a policy's games as demonstrations."""

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from heeler.herding.config import HerdingConfig
from heeler.herding.frames import with_frames
from heeler.herding.policies import PolicySource, load_policy, player_name
from heeler.herding.recordings import save_episode
from heeler.herding.rollouts import episode_seeds, play_blocks
from heeler.locks import lock_scope
from heeler.reports import Progress, no_progress
from heeler.runs import PathLike, check_unused, new_folder

EPISODES = 1000
EXPERT_NOISE = 0.2


@dataclass(frozen=True)
class Collection:
    """What `collect` recorded."""

    folder: Path
    episodes: int
    wins: int
    steps: int


@lock_scope()
def collect(
    out: PathLike | None = None,
    episodes: int = EPISODES,
    seed: int = 0,
    *,
    policy: PolicySource = "expert",
    action_noise: float | None = None,
    frames: bool = False,
    config: HerdingConfig | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Collection:
    """Saves each game, won or lost, under `out`. Keywords override `config`.

    `action_noise` is a scripted shepherd's own noise. By default the expert has some, so that its
    demonstrations vary and go round the flock on either side. `frames` saves each step's picture.
    """
    game = HerdingConfig.of(config, **options)
    seeds = episode_seeds("demonstration", seed, episodes)
    if action_noise is None and policy == "expert":
        action_noise = EXPERT_NOISE
    shepherd = load_policy(policy, seed=seed, config=game, noise=action_noise)

    # The folder is made once there is something to put in it, so a mistake leaves nothing behind.
    check_unused(out)
    blocks = play_blocks(shepherd, game, seeds, record=True)
    blocks = itertools.chain([next(blocks)], blocks)
    folder = new_folder(out, "demos")
    saved = wins = steps = 0
    for block in blocks:
        for episode in block.episodes:
            episode.meta["player"] = player_name(policy)
            saved, wins, steps = saved + 1, wins + episode.meta["won"], steps + episode.steps
            save_episode(with_frames(episode) if frames else episode, folder / str(saved))
            progress(saved, episodes)
    return Collection(folder, saved, wins, steps)
