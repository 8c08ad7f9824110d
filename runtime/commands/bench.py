"""cars-bench: how fast and how small a bundle is on this machine."""

import json
from pathlib import Path
from typing import Any

import click

from runtime.commands import clear_errors
from runtime.text import printable

_LATENCIES = {
    "latency_us": "Recommend, labels",
    "raw_readings_latency_us": "Recommend, raw readings",
    "first_call_latency_us": "A user's first call",
}


@click.command()
@click.version_option(package_name="cars-edge")
@click.argument("bundle", type=click.Path(path_type=Path))
@click.option("--calls", type=click.IntRange(1, 10**7), default=5000, show_default=True, help="Calls to time.")
@click.option("--starts", type=click.IntRange(1, 1000), default=5, show_default=True, help="Start-ups to time.")
@click.option("--verify", is_flag=True, help="Instead of timing, check every checksum and the reference results.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def main(bundle: Path, calls: int, starts: int, verify: bool, as_json: bool) -> None:
    """Measure BUNDLE on this machine: latency, start-up time, memory and size."""
    with clear_errors():
        if verify:
            from runtime.diagnostics.verify import verify as verify_bundle

            lines = verify_bundle(bundle)
            report: dict[str, Any] = {"verified": lines}
        else:
            from runtime.diagnostics.bench import measure

            report = measure(bundle, calls=calls, starts=starts)
            lines = _describe(report)
        click.echo(json.dumps(report, indent=2) if as_json else "\n".join(map(printable, lines)))


def _describe(report: dict[str, Any]) -> list[str]:
    histories = "synthetic histories" if report["histories"] == "synthetic" else "histories from the users file"
    rows = {
        "Hardware": report["hardware"],
        "Software": f"Python {report['python']}, onnxruntime {report['onnxruntime']}",
        "Requests": f"{report['calls']:,} for the top 10 of {report['items']:,} items, "
        f"from {report['users']} users with {histories}",
    }
    for key, title in _LATENCIES.items():
        if report[key]:
            rows[title] = "   ".join(f"{share} {time_us:,.1f} µs" for share, time_us in report[key].items())
    start_ms, bare_ms = report["start_up_ms"], report["bare_onnxruntime_start_up_ms"]
    rows["Start to first result"] = (
        f"{start_ms:,.0f} ms, {start_ms / bare_ms:.2f}x a bare import of onnxruntime ({bare_ms:,.0f} ms)"
    )
    if memory := report["memory_bytes"]:
        extra = memory - report["bare_onnxruntime_memory_bytes"]
        rows["Peak memory"] = f"{memory / 1e6:,.1f} MB, {extra / 1e6:,.1f} MB more than that import"
    rows["Bundle"] = f"{report['bundle_bytes']:,} bytes"
    if report["users_file_bytes"]:
        rows["Users file"] = f"{report['users_file_bytes']:,} bytes"
    return [f"{title:<25}{text}" for title, text in rows.items()]
