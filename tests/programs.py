"""Running other programs from a test."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from runtime.commands.profiles import main as profiles_command

ROOT = Path(__file__).parents[1]
PATIENCE_S = 300


def require_tool(name):
    """The program's path. Without it the test is skipped, or fails if $CARS_REQUIRE_TOOLS is set."""
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if not path:
        (pytest.fail if os.environ.get("CARS_REQUIRE_TOOLS") else pytest.skip)(f"needs the program {name}")
    return path


def run(*command, cwd=None, status=0):
    """Standard output and error together. The project's commands are on the path."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=PATIENCE_S,
    )
    assert done.returncode == status, done.stdout
    return done.stdout


def run_python(code, *arguments, **options):
    return run(sys.executable, "-c", code, *arguments, **options)


def cars_profiles(*words, status=0):
    """The output of cars-profiles, run in this process."""
    outcome = CliRunner().invoke(profiles_command, list(map(str, words)))
    assert outcome.exit_code == status and not isinstance(outcome.exception, Exception), outcome.output
    return outcome.output
