import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from heeler import planning
from heeler.planning.arm import assembly
from tests.planning.arm.robots import make_slider


@pytest.fixture
def world(build_robot):
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield planning.ArmWorld(build_robot(make_slider()))
    sys.setswitchinterval(interval)


def test_change_during_a_query_is_seen_by_the_next_query(world, monkeypatch):
    construct = assembly.native.ArmWorld

    def add_object_and_construct(*arguments):
        monkeypatch.undo()
        world.scene.add_sphere("person", 0.1, (1, 0, 0))
        return construct(*arguments)

    world.scene.add_sphere("far", 0.1, (0, 5, 0))
    monkeypatch.setattr(assembly.native, "ArmWorld", add_object_and_construct)
    assert world.is_valid([1])
    assert not world.is_valid([1])


def test_concurrent_changes_are_not_lost(world):
    def add_objects(prefix):
        for index in range(60):
            world.scene.add_sphere(name := f"{prefix}{index}", 0.01, (0, 3, 0))
            world.scene.allow(name, "base")
            world.scene.move(name, (1, 0, 0))
            assert ("tip", name) in world.contacts([1])
            if index % 2:
                world.scene.remove(name)

    with ThreadPoolExecutor(3) as executor:
        list(executor.map(add_objects, "abc"))
    assert len(world.contacts([1])) == len(world.scene.objects) == len(world.scene.allowed) == 90


def test_changes_under_the_lock_become_visible_together(world):
    scene, finished = world.scene, threading.Event()
    scene.add_sphere("ball", 0.1, (1, 0, 0))

    def replace_object():
        while not finished.is_set():
            with scene.lock:
                scene.remove("ball")
                scene.add_sphere("ball", 0.1, (1, 0, 0))

    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(replace_object)
        try:
            contacts = [world.contacts([1]) for _ in range(100)]
        finally:
            finished.set()
        future.result()
    assert contacts == [[("tip", "ball")]] * 100


def test_copies_and_views_do_not_follow_changes(world):
    world.scene.add_sphere("ball", 0.1, (1, 0, 0))
    copies = world.copy(), pickle.loads(pickle.dumps(world))
    for name in world.scene.objects:
        world.scene.remove(name)
    assert [bool(each.is_valid([1])) for each in (world, *copies)] == [True, False, False]
