"""What test_cluster.py runs, in a network namespace that has loopback alone."""

import contextlib
import functools
import io
import json
import os
import socket
import sys
from pathlib import Path

import pytest
from ray.cluster_utils import Cluster

from heeler import herding, planning, pursuit
from heeler.cli import main
from heeler.cluster import on_ray

TIMES = ("median_seconds", "mean_seconds")


def figures(line):
    with contextlib.redirect_stdout(out := io.StringIO()):
        assert main([*line.split(), "--json"]) == 0
    return json.loads(out.getvalue())


def everything(folder):
    """A figure or a file from each function that spreads its work."""
    herding.collect(folder / "demos", 260, step_limit=20)
    compared = herding.compare(["expert", "novice"], folder / "compared", episodes=260, videos=0)
    plans = planning.evaluate("table", "rrt_connect", count=12)
    return (
        [path.read_bytes() for path in sorted(folder.glob("demos/*/pos.csv"))],
        compared.summary()["results"],
        pursuit.evaluate("adaptive", "level1", 2100, step_limit=20).summary(),
        pursuit.evaluate_all(["scripted", "level0"], "level0", 20).summary(),
        [{k: v for k, v in each.summary().items() if k not in TIMES} for each in plans],
    )


def same_figures():
    line = "herd eval --episodes 260 --step-limit 300 --seed 5"
    assert figures(line) == figures(f"{line} --ray local")
    with on_ray("local"):
        shared = everything(Path("shared"))
        with pytest.raises(ValueError, match=r"^the policy's actions have shape"):
            herding.evaluate(lambda observations: observations, 1)
        with pytest.raises(RuntimeError, match=r"(?s)On the cluster.*ray_trials\.py.*KeyError"):
            herding.evaluate(lambda observations: {}["oops"], 1)
    assert shared == everything(Path("alone"))


def failures():
    evaluate = functools.partial(herding.evaluate, "expert", 3000, num_sheep=30)
    cluster = Cluster(
        True, connect=False, head_node_args={"num_cpus": 1, "include_dashboard": False}
    )
    nodes = [cluster.add_node(num_cpus=1)]

    def kill_a_node(done, total):
        if done >= 500 and nodes:
            cluster.remove_node(nodes.pop(), allow_graceful=False)

    def stop(done, total):
        if done == 500:
            cluster.head_node.kill_all_processes(check_alive=False, allow_graceful=False)

    with on_ray(cluster.address):
        shared = evaluate(progress=kill_a_node)
    assert not nodes
    assert shared.steps.tolist() == evaluate().steps.tolist()
    address = cluster.address
    with pytest.raises(ConnectionError, match=f"Ray cluster at {address}"), on_ray(address):
        herding.collect("demos", 3000, progress=stop)
    assert 500 <= len(herding.load_demos("demos")) < 3000
    assert main(["herd", "eval", "--ray", address]) == 2


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    {"same_figures": same_figures, "failures": failures}[sys.argv[1]]()
