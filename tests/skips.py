"""A pytest plugin that fails each unexpected skip when the environment variable CI is set."""

import os
import platform
import sys

import pytest

NO_NAMESPACE_PERMISSION = "the kernel does not allow this user a network namespace"

# Each reason for a skip, and whether it is expected on this machine. A missing package or program
# never is: pyproject.toml or .ci/run must install it.
EXPECTED_SKIPS = {
    "finds SDL in the process's maps": sys.platform != "linux",
    "needs /proc": sys.platform != "linux",
    "needs Linux's namespaces": sys.platform != "linux",
    "x86 only": platform.machine() != "x86_64",
    "the sanitizer needs address space of its own": "ASAN_OPTIONS" in os.environ,
    NO_NAMESPACE_PERMISSION: True,
}


def fail_unexpected_skip(report):
    is_ci = os.environ.get("CI", "").lower() not in ("", "0", "false")
    if is_ci and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if not EXPECTED_SKIPS.get(reason):
            report.outcome = "failed"
            report.longrepr = f"unexpected skip in CI (see tests/skips.py): {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return fail_unexpected_skip((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return fail_unexpected_skip((yield))
