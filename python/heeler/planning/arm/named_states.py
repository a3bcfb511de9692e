"""Resolves an SRDF's named state for the joints that a plan moves."""

from collections.abc import Collection

from heeler.planning.arm.robot import JOINT_TOLERANCE, Robot
from heeler.planning.arm.srdf import GroupState
from heeler.settings import unknown, within


def resolve_named_state(
    robot: Robot, name: str, joints: Collection[str], group: str | None
) -> dict[str, float]:
    """Looks up a <group_state>.

    The state of `group` takes precedence, and then one that sets exactly `joints`. Otherwise all
    groups' states of that name are merged.

    Args:
        robot: The robot, with its SRDF.
        name: The state's name.
        joints: The joints that a plan moves.
        group: The SRDF group of those joints, if they were selected by a group's name.

    Returns:
        Values for some or all of `joints`.

    Raises:
        ValueError: The state is unknown or invalid, or several groups define it differently.
    """
    states = [state for state in robot.semantics.states if state.name == name]
    if not states:
        choices = dict.fromkeys(state.name for state in robot.semantics.states)
        raise unknown("state", name, choices or ["none, without an SRDF that has some"])
    states = (
        [state for state in states if state.group == group]
        or [state for state in states if state.values.keys() & robot.joints == set(joints)]
        or states
    )
    values: dict[str, float] = {}
    with within(f"state {name}"):
        for state in states:
            for joint, value in _parse_values(robot, state, joints).items():
                if abs(values.setdefault(joint, value) - value) > JOINT_TOLERANCE:
                    raise ValueError(
                        f"the groups {', '.join(s.group for s in states)} give {joint} the values "
                        f"{values[joint]} and {value}: plan for one of those groups"
                    )
        if len(values) < len(joints):  # a missing joint may be misspelled
            virtual = robot.semantics.virtual_joints
            names = {n: text for s in states for n, text in s.values.items() if n not in virtual}
            # A floating base has several values, and is often not declared as a virtual joint.
            robot.check_joint_names([n for n, text in names.items() if len(text.split()) == 1])
    return values


def _parse_values(robot: Robot, state: GroupState, joints: Collection[str]) -> dict[str, float]:
    if state.error:
        raise ValueError(state.error)
    known = (robot.all_joints[name] for name in state.values if name in robot.all_joints)
    texts = {j.name: state.values[j.name] for j in known if (j.leader or j.name) in joints}
    return robot.resolve_joints(texts, strict=False)
