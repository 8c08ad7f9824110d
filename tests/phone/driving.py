"""The pytest end of remote.mjs, and the app's server."""

import json
import subprocess
import sys
import threading
from base64 import b64encode
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from examples.phone.server import make_server
from tests.programs import ROOT

CLIENT = ROOT / "clients/js"
VERSION_1 = ROOT / "tests/fixtures/v1"
SERVE = [sys.executable, str(ROOT / "examples/phone/serve.py")]
NODE_MODULES = ("dist/cars-edge.min.js", "dist/verify.min.js", "node_modules/onnxruntime-node/dist/index.js")
PAGE_MODULES = ("cars-edge.min.js", "verify.min.js", "onnxruntime.js")
NOW_S = 1_760_000_000  # the device's clock, which stands still until the call `setClock`


class Target:
    def __init__(self, call):
        self._call = call

    def __getattr__(self, method):
        return partial(self._call, method)


class Remote:
    """`page` is Puppeteer's object, and takes its methods."""

    def __init__(self):
        command = ["node", str(Path(__file__).with_name("remote.mjs"))]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
        self.node, self.browser, self.page = (
            Target(partial(self._call, target)) for target in ("node", "browser", "page")
        )

    def _call(self, *call):
        print(json.dumps(call), file=self._process.stdin, flush=True)
        answer = json.loads(self._process.stdout.readline())
        assert "failure" not in answer, answer["failure"]
        return answer["value"]

    def close(self):
        self._process.communicate()


def play(target, modules, bundle, calls, database=None):
    files = {path.name: b64encode(path.read_bytes()).decode() for path in bundle.iterdir()}
    job = {"modules": modules, "files": files, "calls": calls, "database": database, "nowS": NOW_S}
    return json.loads(target.play(json.dumps(job)))


@contextmanager
def hosted(site, port=0):
    """Serves a written site, and gives its address."""
    with make_server(site, "127.0.0.1", port) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
