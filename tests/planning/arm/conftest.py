import itertools

import pytest
import yaml

from heeler import planning
from tests.planning.arm import robots


@pytest.fixture
def write_yaml(tmp_path):
    counter = itertools.count()

    def write(content, name=None):
        path = tmp_path / (name or f"file{next(counter)}.yaml")
        path.write_text(yaml.safe_dump(content))
        return path

    return write


@pytest.fixture
def build_robot(tmp_path, write_yaml):
    def build(urdf_elements, *srdf_elements, joint_limits=None):
        return planning.load_robot(
            robots.write(tmp_path / "r.urdf", *urdf_elements),
            robots.write(tmp_path / "r.srdf", *srdf_elements) if srdf_elements else None,
            joint_limits=joint_limits and write_yaml(joint_limits),
        )

    return build
