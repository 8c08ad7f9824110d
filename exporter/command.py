"""cars-export."""

from collections.abc import Iterator
from pathlib import Path

import click

from runtime.commands import clear_errors
from trainer.commands.shared import dir_option, encoding_option, items_option, model_option
from trainer.progress import reporting
from trainer.reading.options import ReadOptions


@click.command()
@click.version_option(package_name="cars-edge")
@model_option
@click.option("--quantize", type=click.Choice(["int8", "none"]), default="int8", show_default=True)
@items_option
@click.option("--item", metavar="COL", help="The item file's column of IDs, if its name is unusual.")
@encoding_option
@dir_option
def main(model: str, quantize: str, items: Path | None, item: str | None, encoding: str, directory: Path) -> None:
    """Turn a trained model into a bundle for the device, check it against the model, and publish it.

    With --items, titles, tags and coordinates are updated and new items are added, without retraining.
    """
    with clear_errors(), reporting():
        from exporter.exporting import export

        options = ReadOptions(item=item, encoding=encoding)
        bundle = export(directory, model, quantize=quantize, items=items, options=options, verbose=True)
        click.echo("\n".join(_report(bundle)))


def _report(bundle: Path) -> Iterator[str]:
    from runtime.bundle.manifest import read_manifest
    from runtime.bundle.paths import users_path

    manifest = read_manifest(bundle)
    plan, quality = manifest["plan"], manifest["quality"]
    if plan["kind"] == "exact":
        yield f"Plan: score all {manifest['items']:,} items."
    else:
        recall = plan["shortlist_recall"]
        yield f"Plan: shortlist {plan['shortlist']} of {manifest['items']:,} items (recall {recall:.3f})."
    if plan["kind"] == "clusters":
        yield f"It scans {plan['probes']} clusters of {plan['block']} (recall {plan['cluster_recall']:.3f})."
    if plan["rows"] == "int16":
        yield "Many items nearly tie, so the final scores use 16 bits."
    yield f"Against the torch model, on {quality['requests']} real requests:"
    for name, label in (("top10_overlap", "top-10 overlap"), ("top10_overlap_new_only", "  new items only")):
        if name in quality:
            yield f"  {label:18}{quality[name]:.3f}"
    if "rating_error_mean" in quality:
        yield f"  {'rating error':18}{quality['rating_error_mean']:.4f} mean, {quality['rating_error_max']:.4f} at most"
    size = sum(file.stat().st_size for file in bundle.iterdir())
    if reason := manifest["personal"]:
        yield f"Published {bundle} ({size:,} bytes). It is personal, because {reason}: keep it to their own devices."
    else:
        yield f"Published {bundle} ({size:,} bytes). It can ship in an app."
    yield f"Wrote {users_path(bundle)}. It is personal: keep it to trusted gateways."
