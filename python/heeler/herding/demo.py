"""The herding part of `heeler demo`: from no data to a video of a trained shepherd."""

from pathlib import Path

from heeler.herding.collection import collect
from heeler.herding.evaluation import Evaluation, evaluate
from heeler.herding.pictures import save_paths
from heeler.herding.policies import PolicySource
from heeler.herding.rollouts import play_episodes
from heeler.herding.training import train
from heeler.herding.videos import save_video
from heeler.reports import progress_bar

GAMES_IN_PICTURE = 4
VIDEO, PATHS, POLICY = "herding.mp4", "paths.png", "policy"


def run_demo(
    folder: Path,
    seed: int,
    demonstrations: int,
    steps: int,
    episodes: int,
    videos: int,
    device: str,
) -> dict[str, Evaluation]:
    with progress_bar("Recording games") as progress:
        recorded = collect(folder / "demos", demonstrations, seed, progress=progress)
    with progress_bar("Training") as progress:
        run = train(
            recorded.folder,
            folder / POLICY,
            steps=steps,
            seed=seed,
            device=device,
            progress=progress,
        )

    players: dict[str, PolicySource] = {
        "Strömbom (scripted)": "strombom",
        "Expert (scripted)": "expert",
        "Diffusion Policy (new)": run.folder,
    }
    results = {name: evaluate(player, episodes, seed) for name, player in players.items()}

    count = max(videos, GAMES_IN_PICTURE)
    games = {name: play_episodes(player, count, seed) for name, player in players.items()}
    save_paths(folder / PATHS, {name: each[:GAMES_IN_PICTURE] for name, each in games.items()})
    with progress_bar("Drawing the video") as progress:
        save_video(folder / VIDEO, {name: each[:videos] for name, each in games.items()}, progress)
    return results
