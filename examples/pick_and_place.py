"""The shipped arm carries a can past a wall, and puts it down on a stand.

python examples/pick_and_place.py [FILE.mp4]
"""

import sys

import numpy as np

from heeler import planning

CAN, STAND = np.array([0.5, -0.35, 0.06]), np.array([0.5, 0.35, 0.16])
GRIP, LIFT = np.array([0, 0, 0.035]), np.array([0, 0, 0.05])  # from the can's centre


def pointing_down(position):
    return planning.Pose.from_rpy(position, (0, np.pi, 0))


def main(video=None):
    scene = planning.Scene()
    scene.add_box("table", (1.2, 1.4, 0.04), (0.35, 0, -0.02))
    scene.add_box("wall", (0.5, 0.04, 0.4), (0.6, 0, 0.2))
    scene.add_box("stand", (0.16, 0.16, 0.1), (*STAND[:2], 0.05))
    scene.add_cylinder("can", radius=0.03, height=0.12, pose=CAN)
    world = planning.ArmWorld(planning.load_robot("heron"), scene)
    motions = []

    def move(state, goal):
        result = planning.plan(world, state, goal)
        if not result.solved:
            raise SystemExit(result.reason)
        motions.append((world.copy(), result.path))
        return result.path[-1]

    state = move("home", pointing_down(CAN + GRIP))
    world.pick_up("can", state)

    # The can may touch what it stands on, but only while it is lifted off or set down.
    scene.allow("can", "table")
    state = move(state, pointing_down(CAN + GRIP + LIFT))
    scene.forbid("can", "table")
    state = move(state, pointing_down(STAND + GRIP + LIFT))
    scene.allow("can", "stand")
    state = move(state, pointing_down(STAND + GRIP))

    world.put_down("can", state)
    move(state, "home")

    seconds = sum(planning.time_path(*motion).times[-1] for motion in motions)
    print(f"The can is at {world.pose_of('can')[:3, 3].round(3)}, after {seconds:.1f} s of motion")
    if video:
        planning.save_motion(video, *motions)
    return world, motions


if __name__ == "__main__":
    main(*sys.argv[1:])
