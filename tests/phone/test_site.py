"""The commands that serve the web app and write its site."""

import re
import signal
import subprocess
from urllib.request import urlopen

from tests.phone.driving import SERVE
from tests.programs import ROOT, run


def test_it_serves_a_models_folder_and_nothing_personal(bundle_of, site_of):
    bundle = bundle_of("sample")
    shipped = {path.name for path in site_of("sample").rglob("*")}
    assert {path.name for path in bundle.iterdir()} <= shipped
    assert not shipped & {path.name for path in bundle.parent.iterdir()}

    with subprocess.Popen([*SERVE, bundle.parent, "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            origin = re.search(r"http://\S+/", server.stdout.readline())[0]
            with urlopen(f"{origin}bundle/manifest.json") as response:
                assert response.read() == (bundle / "manifest.json").read_bytes()
        finally:
            server.send_signal(signal.SIGINT)


def test_make_phone_serves_what_make_demo_exports():
    def commands(target):
        return run("make", "--dry-run", "--always-make", target, cwd=ROOT).splitlines()

    (export,) = (line for line in commands("demo") if "cars-export" in line)
    assert export in commands("phone")
    assert f".venv/bin/python examples/phone/serve.py {export.split()[-1]}" in commands("phone")


def test_a_folder_without_a_bundle_gets_one_message(tmp_path):
    (message,) = run(*SERVE, tmp_path, status=1).splitlines()
    assert "There is no bundle" in message
