"""A cars-serve process and a client for it, for the benchmarks and the tests."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.client import HTTPConnection
from typing import Any

PATIENCE_S = 60
COMMAND = [sys.executable, "-c", "from runtime.commands.serve import main; main(prog_name='cars-serve')"]


class Client:
    """One keep-alive connection."""

    def __init__(self, port: int) -> None:
        self.connection = HTTPConnection("127.0.0.1", port, timeout=PATIENCE_S)

    def request(self, method: str, path: str, body: Any = None, headers: Mapping[str, str] = {}) -> tuple[int, Any]:
        self.connection.request(method, path, body, dict(headers))
        with self.connection.getresponse() as response:
            content, self.headers = response.read(), response.headers
        return response.status, json.loads(content) if self.headers.get_content_subtype() == "json" else content

    def ask(self, kind: str, **fields: Any) -> dict[str, Any]:
        return self.request("POST", f"/v1/{kind}", json.dumps(fields).encode())[1]

    def status(self) -> dict[str, Any]:
        return self.request("GET", "/v1/status")[1]


class Server(Client):
    def __init__(self, process: subprocess.Popen[str]) -> None:
        if not (announced := re.search(r"http://\S+:(\d+)/", process.stdout.readline())):
            raise RuntimeError("cars-serve did not start.")
        self.process, self.url, self.port = process, announced[0], int(announced[1])
        super().__init__(self.port)


@contextmanager
def serving(*arguments: object, **environment: str) -> Iterator[Server]:
    """On a free port of loopback. It is killed at the end."""
    command, inherited = [*COMMAND, "--port", "0", *map(str, arguments)], os.environ | {"CARS_TOKEN": ""}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=inherited | environment) as process:
        try:
            yield Server(process)
        finally:
            process.kill()
