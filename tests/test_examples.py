import re
import sys
from pathlib import Path

import pytest

from docs.api import generate
from examples import own_task, pick_and_place, sb3_ppo, training_loop
from heeler.cli import COMMANDS, main

ROOT = Path(__file__).parents[1]
PAGES = {
    str(path.relative_to(ROOT)): path.read_text("utf-8")
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


def test_the_plain_loop_learns_to_win():
    assert training_loop.main() > 0.7


def test_ppo_learns_through_the_adapter():
    before, after = sb3_ppo.main()
    assert after > before + 3


def test_another_task_is_learned_from_a_replay_buffer():
    assert own_task.main() > 0.8


def test_the_arm_picks_and_places(tmp_path):
    world, motions = pick_and_place.main(tmp_path / "motion.mp4")
    assert world.pose_of("can")[:3, 3] == pytest.approx(pick_and_place.STAND, abs=1e-3)
    assert all(then.check_path(path) for then, path in motions)
    assert (tmp_path / "motion.mp4").stat().st_size > 10_000


@pytest.mark.parametrize("package", generate.PAGES)
def test_the_api_reference_is_current(package):
    assert PAGES[f"docs/api/{package}.md"] == generate.page(package), "run make api"


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists()
        headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")])
def test_the_commands_in_the_docs_have_their_options(page, capsys, monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))
    for line in re.findall(r"^heeler ([^#\n]*)", "".join(blocks(page, "sh")), re.M):
        name = next(name for name in COMMANDS if line.startswith(name))
        with pytest.raises(SystemExit):
            main([*name.split(), "--help"])
        known = re.findall(r"--[\w-]+", capsys.readouterr().out)
        assert set(re.findall(r"--[\w-]+", line)) <= set(known)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_the_code_in_the_docs_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(page, "python")), {})
