"""Each folder imports only what the architecture allows it."""

import ast
import re
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib import import_module
from importlib.metadata import version

import pytest
from click.testing import CliRunner

from tests.programs import ROOT, run_python

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def packages(requirements):
    return {re.match(r"[\w-]+", requirement)[0].replace("-", "_") for requirement in requirements}


DEVICE = packages(PROJECT["dependencies"])
GATEWAY = {name.removesuffix("_mqtt") for name in packages(PROJECT["optional-dependencies"]["gateway"])}
DESKTOP = DEVICE | packages(PROJECT["optional-dependencies"]["train"])


def imports(folder):
    """(file, module) for every import, those inside functions included."""
    found = []
    for path in (ROOT / folder).rglob("*.py"):
        file = path.relative_to(ROOT).as_posix()
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                found += [(file, alias.name) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{file} has a relative import"
                found += [(file, f"{node.module}.{alias.name}") for alias in node.names]
    assert found
    return found


def matching(folder, pattern):
    return [(file, module) for file, module in imports(folder) if re.match(rf"({pattern})\b", module)]


@pytest.mark.parametrize(
    ("folder", "allowed"),
    [("runtime", DEVICE | GATEWAY), ("trainer", DESKTOP | {"runtime"}), ("exporter", DESKTOP | {"runtime", "trainer"})],
)
def test_imports_point_towards_the_device_and_are_declared(folder, allowed):
    allowed = allowed | {folder} | sys.stdlib_module_names
    assert [(file, module) for file, module in imports(folder) if module.partition(".")[0] not in allowed] == []


def test_the_evaluations_modules_import_each_other_in_no_circle():
    order = TopologicalSorter()
    for file, name in matching("trainer/evaluation", r"trainer\.evaluation"):
        order.add(file.removesuffix(".py").rpartition("/")[2], name.split(".")[2])
    order.prepare()  # raises on a circle


def test_the_runtime_needs_click_for_its_commands_alone():
    assert {file.rpartition("/")[0] for file, _ in matching("runtime", "click")} == {"runtime/commands"}


def test_only_the_gateway_can_reach_the_network_and_only_commands_import_it():
    network = "|".join(["socket", "ssl", "http", "urllib.request", "asyncio.streams", *GATEWAY])
    assert [file for file, _ in matching("runtime", network) if not file.startswith("runtime/gateway/")] == []
    importers = [file for top in ("runtime", "trainer", "exporter") for file, _ in matching(top, r"runtime\.gateway")]
    assert [file for file in importers if not file.startswith(("runtime/gateway/", "runtime/commands/"))] == []


def test_the_exporter_knows_no_trained_model():
    importers = {file for file, _ in matching("exporter", r"trainer\.(models|recipes)")}
    assert importers == {"exporter/starting/graph_templates.py"}


@pytest.mark.parametrize("folder", ["runtime", "trainer", "exporter"])
def test_nothing_is_pickled(folder):
    assert matching(folder, "pickle|shelve|marshal") == []


@pytest.mark.parametrize("command", PROJECT["scripts"])
def test_every_command_tells_its_version(command):
    module, function = PROJECT["scripts"][command].split(":")
    outcome = CliRunner().invoke(getattr(import_module(module), function), ["--version"], prog_name=command)
    assert outcome.output == f"{command}, version {version('cars-edge')}\n"


@pytest.mark.parametrize("command", PROJECT["scripts"])
def test_help_waits_for_no_heavy_import(command):
    module, function = PROJECT["scripts"][command].split(":")
    output = run_python(
        f"import sys, {module}\n"
        f"{module}.{function}(['--help'], standalone_mode=False)\n"
        "print('Imported:', *{'onnx', 'onnxruntime', 'pandas', 'torch'} & sys.modules.keys())"
    )
    assert output.startswith("Usage:")
    assert output.endswith("Imported:\n")


def test_context_toml_compiles_with_the_base_install():
    assert matching("trainer/conditions", r"trainer\.(?!conditions)\w+") == []
    output = run_python(
        "import sys, trainer.conditions\n"
        "print(*trainer.conditions.load_rules('trainer/sample.toml').dimensions)\n"
        "print('Imported:', *{'pandas', 'pyarrow', 'torch'} & sys.modules.keys())",
        cwd=ROOT,
    )
    assert output == "part_of_day day weather temperature activity place\nImported:\n"


def test_an_item_file_reads_with_the_base_install(tmp_path):
    (tmp_path / "items.csv").write_text("ID;Tags\nlamp;light|hall\n")
    output = run_python(
        "import pathlib, sys, trainer.item_file\n"
        f"print(*trainer.item_file.read_items(pathlib.Path({str(tmp_path / 'items.csv')!r}))['lamp'].tags)\n"
        "print('Imported:', *{'pandas', 'pyarrow', 'python_calamine', 'torch'} & sys.modules.keys())",
        cwd=ROOT,
    )
    assert output == "light hall\nImported:\n"
