"""Serve the phone app with BUNDLE, which is a bundle or a models folder (default: models)."""

import tempfile
from contextlib import suppress
from pathlib import Path

import click
from server import make_server
from static_site import write_site

from runtime.commands import clear_errors


@click.command(help=__doc__)
@click.argument("bundle", type=click.Path(path_type=Path), default="models")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes a free one.")
@click.option("--out", type=click.Path(path_type=Path), help="Write the site to this new folder instead of serving.")
@click.option("--personal", is_flag=True, help="Accept a personal bundle, for a site that only its users can reach.")
def main(bundle: Path, host: str, port: int, out: Path | None, personal: bool) -> None:
    with clear_errors():
        if out:
            write_site(bundle, out, personal=personal)
            click.echo(f"Wrote {out}. Put it on {'a private' if personal else 'any static'} HTTPS host.")
            return
        with tempfile.TemporaryDirectory() as site, suppress(KeyboardInterrupt):
            write_site(bundle, Path(site), personal=personal)
            with make_server(Path(site), host, port) as server:
                click.echo(f"Open http://{host}:{server.server_port}/ (docs/phone.md says how to, from a phone).")
                server.serve_forever()


if __name__ == "__main__":
    main()
