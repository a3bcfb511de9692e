import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.skips import NO_NAMESPACE_PERMISSION

TESTS = f"""
import pytest

@pytest.mark.skip(reason="by a mark")
def test_mark(): ...

def test_call(): pytest.importorskip("no_such_package")

def test_expected(): pytest.skip({NO_NAMESPACE_PERMISSION!r})
"""


@pytest.mark.parametrize(
    ("ci", "summary"), [("true", "1 failed, 1 skipped, 2 errors"), ("", "4 skipped")]
)
def test_unexpected_skip_fails_only_in_ci(tmp_path, ci, summary):
    (tmp_path / "test_a.py").write_text(TESTS)
    (tmp_path / "test_b.py").write_text("import pytest\npytest.importorskip('no_such_package')")
    env = {"CI": ci, "PYTHONPATH": str(Path(__file__).parents[1])}
    env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    command = [sys.executable, "-m", "pytest", "-ptests.skips", "--continue-on-collection-errors"]
    process = subprocess.run(
        command, cwd=tmp_path, env=os.environ | env, capture_output=True, text=True
    )
    assert f"= {summary} in" in process.stdout
    assert process.returncode == bool(ci)


def test_plugin_is_active(request):
    assert request.config.pluginmanager.has_plugin("tests.skips")
