"""Every command that writes, on a folder that cannot be written and on a disk that fills up."""

import contextlib
import resource
from pathlib import Path

import pytest

from heeler import herding, learning, pursuit
from heeler.cli import main

GAMES = Path(__file__).parent / "stored" / "recording-v1"
WRITERS = [
    "demo",
    "herd play",
    "herd collect --episodes 1000000",
    f"herd train {GAMES} --steps 10000000",
    "herd eval --episodes 1000000",
    "herd compare --players [expert] --episodes 1000000",
    f"herd plot {GAMES}",
    f"herd convert {GAMES}",
    "pursuit train",
    "pursuit eval --episodes 1000000",
    "pursuit fly --episodes 100000",
    "plan solve",
    "plan train --iterations 100000",
    "plan eval --problems 1000000",
    "plan spherize heron",
]


@contextlib.contextmanager
def files_up_to(size):
    """Writes fail as on a full disk, for root too."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def fill_disk_after(stack, limit, size=5000):
    return lambda done, total: done > limit and stack.enter_context(files_up_to(size))


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", WRITERS)
def test_it_is_refused_before_the_work(heeler, command, monkeypatch):
    monkeypatch.setattr("heeler.herding.playing.Window", lambda *_, **__: contextlib.nullcontext())
    with files_up_to(0):
        message = heeler(f"{command} --out results/new", status=2)
    assert message == "heeler: cannot write results/new: File too large\n"
    assert not Path("results").exists()


def test_collecting_keeps_its_finished_games(tmp_path):
    with pytest.raises(OSError, match=r"cannot write .*4: "), contextlib.ExitStack() as stack:
        herding.collect(tmp_path, 10, progress=fill_disk_after(stack, 2))
    assert len(herding.load_demos(tmp_path)) == len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize("learner", ["diffusion", "ladder"])
def test_training_keeps_its_checkpoint_and_resumes(tmp_path, learner):
    def train(**how):
        if learner == "ladder":
            small = {"levels": 0, "steps": 256, "worlds": 16, "width": 32}
            return pursuit.train(tmp_path, checkpoint_every=1, **small, **how).logs["team0"]
        episodes = [([[0.0], [1.0]], [[1.0], [0.0]])]
        how |= {"steps": 4, "checkpoint_every": 1}
        return learning.train_diffusion(episodes, tmp_path, **how).losses

    with (
        pytest.raises(OSError, match=r"cannot write .*checkpoint"),
        contextlib.ExitStack() as stack,
    ):
        train(progress=fill_disk_after(stack, 1))
    kept = contents(tmp_path)
    assert not any(path.name.startswith(".") for path in kept)
    with pytest.raises(OSError, match="cannot write"), files_up_to(0):
        train(resume=True)
    assert contents(tmp_path) == kept
    assert len(train(resume=True)) == 4


@pytest.mark.parametrize(
    "command",
    [
        "herd eval --policy expert --episodes 3000",
        "herd compare --players [expert] --episodes 5",
        "pursuit eval --team level0 --evader level0 --episodes 5",
        "plan eval --problems 5",
    ],
)
def test_figures_outlast_pictures_that_do_not_fit(heeler, command):
    import matplotlib.font_manager  # noqa: F401  (it writes a cache)

    with files_up_to(12_000):
        message = heeler(f"{command} --out results", status=2)
    assert "heeler: cannot write results/" in message
    assert Path("results/summary.json").read_text().endswith("}\n")
    assert not list(Path("results").glob(".*"))


@pytest.mark.parametrize(
    "command",
    [
        "herd eval --policy expert",
        "herd compare --players [expert]",
        "pursuit eval --team level0 --evader level0",
        "pursuit fly --step-limit 2",
    ],
)
def test_figures_are_printed_if_the_disk_fills_meanwhile(command, tmp_path, capsys, monkeypatch):
    with contextlib.ExitStack() as stack:
        bar = contextlib.nullcontext(fill_disk_after(stack, -1, 0))
        for domain in ("herding", "pursuit"):
            monkeypatch.setattr(f"heeler.{domain}.commands.progress_bar", lambda _: bar)
        status = main([*command.split(), "--episodes", "2", "--out", str(tmp_path / "out")])
    out, err = capsys.readouterr()
    assert status == 2
    assert "cannot write" in err
    assert "% (" in out
    assert "Saved" not in out
