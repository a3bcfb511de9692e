import json
import signal
import subprocess
import sys
import time

import av
import matplotlib.image
import pytest

from heeler import _core, herding
from heeler.cli import COMMANDS
from heeler.learning import DiffusionModel

TINY = "--steps 4 --width 16 --depth 1"


def test_collect_train_and_eval_work_together(heeler, tmp_path):
    made = heeler("herd collect --episodes 3 --num-sheep 2 --json")
    assert (made["episodes"], made["wins"], made["out"]) == (3, 3, "runs/demos-1")
    assert "runs/demos-2" in heeler("herd collect --episodes 1")
    assert (
        heeler(f"herd train --data runs/demos-1 runs/demos-2 --out run {TINY} --json")["steps"] == 4
    )
    assert (
        heeler("herd train --data runs/demos-1 runs/demos-2 --out run --resume --steps 6 --json")[
            "steps"
        ]
        == 6
    )
    before = set(tmp_path.rglob("*"))
    figures = heeler("herd eval --policy run --episodes 2 --step-limit 9 --sampler ddpm --json")
    assert (figures["success_rate"], figures["median_steps"]) == (0, 9)
    assert set(tmp_path.rglob("*")) == before


def test_eval_reports_what_the_function_does(heeler, tmp_path):
    figures = heeler("herd eval --policy strombom --episodes 40 --seed 3 --out figures --json")
    assert figures.items() >= herding.evaluate("strombom", 40, 3).summary().items()
    assert (
        json.loads((tmp_path / "figures/summary.json").read_text()) | {"out": "figures"} == figures
    )
    assert len((tmp_path / "figures/episodes.csv").read_text().splitlines()) == 41
    again = heeler("herd eval --policy strombom --episodes 40 --seed 3 --config figures/game.json")
    assert f"{figures['wins']}/40" in again


def test_flags_override_the_file_and_both_override_the_preset(heeler, tmp_path):
    (tmp_path / "game.yaml").write_text(
        "num-sheep: 3\nstep_limit: 2\nnoise: {low: 0.6, high: 0.7}\nepisodes: 1"
    )
    heeler(
        "herd collect --config game.yaml --preset paper --num-sheep 4 --walls [[1,2,3,4]] --out d"
    )
    config = herding.load_demos("d")[0].config
    assert (config.num_sheep, config.step_limit, config.alarm_radius) == (4, 2, 65)
    assert config.walls == ((1, 2, 3, 4),)
    assert 0.6 < config.noise < 0.7


def test_a_users_own_policy_is_found_in_the_working_folder(heeler, tmp_path):
    source = (
        "class Sit:\n def reset(self, mask=None): pass\n def __call__(self, o): return 0 * o[:, :2]"
    )
    (tmp_path / "my_dog.py").write_text(source)
    assert heeler("herd eval --policy my_dog:Sit --episodes 2 --json")["wins"] == 0


def test_a_users_function_may_print_and_its_bugs_keep_their_traceback(heeler, tmp_path):
    source = "def sit(o):\n print('woof')\n return 0 * o[:, :2]\ndef bug(o): return o @ o"
    (tmp_path / "my_pup.py").write_text(source)
    assert heeler("herd eval --policy my_pup:sit --episodes 2 --step-limit 2 --json")["wins"] == 0
    with pytest.raises(RuntimeError, match="matmul"):
        heeler("herd eval --policy my_pup:bug")


def test_a_name_in_a_table_stays_text(heeler, tmp_path):
    (tmp_path / "[red]x").write_bytes(herding.policies.SHIPPED.read_bytes())
    assert "[red]x" in heeler("herd eval --policy [red]x --episodes 1 --step-limit 1")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("herd evl", "did you mean 'herd eval'"),
        ("herd eval --epsodes 3", "did you mean '--episodes'"),
        ("herd eval --episodes", "expected one argument"),
        ("herd eval --episodes 0", "episodes must be"),
        ("herd eval --seed many", "seed:"),
        ("herd eval --preset film", "'game' or 'paper'"),
        ("herd eval --walls [[1,2", "not valid YAML"),
        ("herd eval --policy cut.safetensors", "truncated"),
        ("herd eval --config missing.yaml", "missing.yaml"),
        ("herd eval --config typo.yaml", "typo.yaml: unknown option 'nose'"),
        ("herd eval --config broken.yaml", "broken.yaml, line 2"),
        ("herd eval --out .", "already exists"),
        ("herd collect --out .", "already exists"),
        ("herd collect --policy nobody", "unknown policy"),
        ("herd collect --discs [[110,40,80]]", "no room"),
        ("herd eval --goal 75 75", "[1,2]"),
        ("herd eval --out typo.yaml/x", "typo.yaml already exists"),
        ("herd eval --policy expert --sampler ddpm", "only a trained policy"),
        ("herd train", "data: a value is required"),
        ("herd train --data .", "holds no recordings"),
        ("herd train . --observe state --only-won", "only_won is for herding"),
        ("demo --device abacus", "no device"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(heeler, tmp_path, line, message):
    (tmp_path / "typo.yaml").write_text("nose: 1")
    (tmp_path / "broken.yaml").write_text("seed: 1\n  noise: 2")
    (tmp_path / "cut.safetensors").write_bytes(herding.policies.SHIPPED.read_bytes()[:5000])
    (error,) = heeler(line, status=2).splitlines()
    assert message in error
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize("name", COMMANDS)
def test_help(heeler, capsys, name):
    assert name in heeler("--help")
    with pytest.raises(SystemExit, match="0"):
        heeler(f"{name} --help")
    assert f"usage: heeler {name}" in capsys.readouterr().out


def test_info(heeler):
    assert f"instruction set: {_core.current_isa()}" in heeler("info")
    assert heeler("info --json")["extras"] == dict.fromkeys(
        ["airsim", "arm", "ompl", "ray", "sb3", "sim3d", "tensorboard", "wandb", "zarr"], True
    )


def test_the_demo_writes_a_table_a_video_and_a_picture(heeler, tmp_path):
    small = "--demonstrations 4 --steps 3 --episodes 2 --videos 1 --sampler-iterations 3"
    table = heeler(f"demo --out show {small}")
    assert all(
        name in table
        for name in ("Strömbom", "Expert", "Diffusion Policy", "rrt learned", "generalist")
    )
    with av.open(tmp_path / "show/herding.mp4") as video:
        assert video.streams.video[0].frames > 100
        assert next(video.decode(video=0)).to_ndarray(format="rgb24").std() > 10
    for picture in ("paths.png", "trees.png", "sampler/acceptance.png", "pursuit/table.png"):
        assert matplotlib.image.imread(tmp_path / "show" / picture).std() > 0.1


def test_ctrl_c_leaves_a_whole_checkpoint(tmp_path):
    herding.collect(tmp_path / "data", 2)
    line = "herd train --data data --out run --width 16 --steps 1000000 --checkpoint-every 1"
    command = [sys.executable, "-m", "heeler", *line.split()]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (tmp_path / "run/checkpoint.safetensors").exists():
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1].endswith("heeler: interrupted\n")
    assert process.returncode == 130
    assert DiffusionModel.load(tmp_path / "run").config.width == 16
    assert {file.name for file in (tmp_path / "run").iterdir()} <= {
        "checkpoint.safetensors",
        "log.csv",
    }
