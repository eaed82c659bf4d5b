from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Context, Option

import padlab
from padlab.cli import options
from padlab.cli.commands.score import Provider
from padlab.support.extras import require_extra
from padlab.support.progress import log


def serve(
    context: Context,
    detector: options.DetectorFolder = Path("padlab-face"),
    host: Annotated[
        str,
        Option(
            help="The address to listen on. Any address that other machines can reach needs a "
            "token."
        ),
    ] = "127.0.0.1",
    port: Annotated[
        int, Option(min=0, max=65535, help="The port to listen on. 0 takes any free port.")
    ] = 8000,
    token: Annotated[
        str | None,
        Option(
            envvar="PADLAB_TOKEN",
            help="The secret that clients must send. Prefer to set PADLAB_TOKEN, since other "
            "users of the machine can see a command's options.",
        ),
    ] = None,
    allow_origin: Annotated[
        options.Repeated,
        options.repeatable("URL", "Allow web pages from this origin to call the service (CORS)."),
    ] = None,
    threshold: Annotated[
        float | None,
        Option(
            metavar="T",
            help="The lowest score to accept, in checks and in sessions. [default: the detector's "
            "own]",
        ),
    ] = None,
    store: Annotated[
        str | None,
        Option(
            metavar="URL",
            envvar="PADLAB_STORE",
            help="Keep sessions on this Redis or Valkey server, such as redis://HOST, so that "
            "several replicas share them. If it has a password, prefer to set PADLAB_STORE. "
            "[default: in memory]",
        ),
    ] = None,
    attempts: Annotated[
        int,
        Option(min=1, help="The sessions that a user may try in an hour, besides accepted ones."),
    ] = 3,
    max_sessions: Annotated[
        int, Option(min=1, help="The most sessions to hold at once, whether open or finished.")
    ] = 1000,
    roi: options.Roi = "auto",
    frames: options.Frames = None,
    workers: Annotated[
        int | None,
        Option(
            min=1,
            help="The number of captures that are judged at once. [default: the number of cores, "
            "up to 8]",
        ),
    ] = None,
    queue: Annotated[
        int, Option(min=0, help="The number of further captures that may wait their turn.")
    ] = 32,
    max_megabytes: Annotated[
        float, Option(min=0.001, max=4000, help="The largest upload to accept, in megabytes.")
    ] = 32,
    max_megapixels: Annotated[
        float, Option(min=0.001, max=1000, help="The largest image to accept, in megapixels.")
    ] = 52,
    max_seconds: Annotated[
        float, Option(min=0.1, max=600, help="The longest video to accept, in seconds.")
    ] = 20,
    provider: Provider = "cpu",
    skip_check: options.SkipCheck = None,
) -> None:
    """Serve a detector over HTTP, with a camera page."""
    require_extra("serve", "serve")
    from padlab.server.app import create_app
    from padlab.server.listening import address_of, http_server, listen
    from padlab.server.settings import ServiceSettings

    settings = ServiceSettings(**options.typed_options(context, "roi", "skip_check"))
    loaded = padlab.Detector.load(
        detector, roi=roi, threads=settings.threads, provider=provider, skip_checks=skip_check or ()
    )
    server = http_server(create_app(loaded, settings))
    with listen(settings) as listener, suppress(KeyboardInterrupt):
        address = address_of(listener)
        log.info(f"Camera page: {address}/\nAPI:         {address}/docs\nPress Ctrl+C to stop.")
        server.run([listener])
