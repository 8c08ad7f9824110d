"""Assembles the app, the client, onnxruntime and one bundle into a folder that any static host can serve."""

import json
import shutil
import subprocess
from base64 import b64encode
from hashlib import sha256
from pathlib import Path

from runtime.bundle.manifest import MANIFEST, checked_file, read_manifest
from runtime.bundle.paths import find_bundle
from runtime.errors import InputError

APP = Path(__file__).resolve().with_name("app")
CLIENT = APP.parents[2] / "clients/js"
ONNXRUNTIME = CLIENT / "node_modules/onnxruntime-web/dist"
WORKER = "service-worker.js"


def write_site(bundle: Path, site: Path, *, personal: bool = False) -> None:
    """Only the files that the manifest lists are copied, so the users file and the profiles never are."""
    folder = find_bundle(bundle)
    manifest = read_manifest(folder)
    if (reason := manifest.get("personal")) and not personal:
        raise InputError(
            f"The bundle {folder} is personal, because {reason}. Whoever opens a site can download its bundle. "
            "If only its own users can reach this one, give --personal."
        )
    listed = [checked_file(folder, entry) for entry in manifest["files"].values()]
    if site.exists() and (not site.is_dir() or any(site.iterdir())):
        raise InputError(f"{site} is not empty. Choose a new folder for the site.")
    _build_client(site / "lib")
    sources = {
        **{file.name: file for file in APP.iterdir()},
        "lib/onnxruntime.js": ONNXRUNTIME / "ort.wasm.bundle.min.mjs",
        "lib/ort-wasm-simd-threaded.wasm": ONNXRUNTIME / "ort-wasm-simd-threaded.wasm",
        **{f"bundle/{file.name}": file for file in (folder / MANIFEST, *listed)},
    }
    (site / "bundle").mkdir()
    for name, source in sources.items():
        shutil.copyfile(source, site / name)
    names = sorted(path.relative_to(site).as_posix() for path in site.rglob("*") if path.is_file())
    files = {name: _integrity((site / name).read_bytes()) for name in names if name != WORKER}
    files["./"] = files["index.html"]
    # A browser updates the app when the worker's text changes, so that text names the content.
    release = {"id": sha256(json.dumps(files).encode()).hexdigest()[:12], "files": files}
    (site / WORKER).write_text((APP / WORKER).read_text().replace("self.RELEASE", json.dumps(release)))


def _integrity(content: bytes) -> str:
    return f"sha256-{b64encode(sha256(content).digest()).decode()}"


def _build_client(folder: Path) -> None:
    npm = shutil.which("npm")
    if npm is None:
        raise InputError("Building the app needs Node.js 20 or later, and npm is not on the PATH.")
    steps = [["run", "--silent", "minify", "--", str(folder.absolute())]]
    if not ONNXRUNTIME.is_dir():
        print("Installing the client's packages. This happens once.", flush=True)
        steps.insert(0, ["ci", "--ignore-scripts", "--loglevel=error"])
    for step in steps:
        if subprocess.run([npm, *step], cwd=CLIENT, check=False).returncode:
            raise InputError(f"`npm {' '.join(step)}` failed in {CLIENT}.")
