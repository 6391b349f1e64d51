from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from tensorlap.common.errors import UserError
from tensorlap.common.terminal import Verbose, live_progress, stdout, wait_for_a_signal, warn
from tensorlap.common.text import printable
from tensorlap.converter.commands.options import Intermediates
from tensorlap.server.commands.conversion_options import taking_conversion_options
from tensorlap.server.commands.options import Data, Database, JobMemory, JobSeconds, LogLevel, MaxUpload, QueueUrl
from tensorlap.server.limits import Limits

DEFAULT_PORT = 8642


@taking_conversion_options
def serve(
    sources: Annotated[
        list[Path] | None, typer.Argument(metavar="[SOURCE]...", help="Models, bundles or TF.js models.")
    ] = None,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free port.")] = DEFAULT_PORT,
    data: Data = None,
    database: Database = None,
    no_open: Annotated[bool, typer.Option("--no-open", help="Do not open a browser.")] = False,
    lan: Annotated[bool, typer.Option("--lan", help="Let phones and other computers in, over HTTPS.")] = False,
    cert: Annotated[Path | None, typer.Option(metavar="FILE", help="A PEM certificate for --lan.")] = None,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="Its key, if that is a file of its own.")] = None,
    intermediates: Intermediates = False,
    public_url: Annotated[
        str | None,
        typer.Option(metavar="URL", envvar="TENSORLAP_PUBLIC_URL", help="Its address behind a reverse proxy."),
    ] = None,
    host: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Where that proxy reaches it. Default: loopback.")
    ] = None,
    queue: QueueUrl = None,
    max_upload: MaxUpload = Limits.upload_mib,
    rate_limit: Annotated[
        int, typer.Option(metavar="N", envvar="TENSORLAP_RATE_LIMIT", min=1, help="Requests a minute, for each token.")
    ] = Limits.requests_per_minute,
    job_seconds: JobSeconds = Limits.job_seconds,
    job_memory: JobMemory = Limits.job_mib,
    log_level: LogLevel = "warning",
    verbose: Verbose = False,
    *,
    conversion: dict[str, Any],
) -> None:
    """Serve the page that runs models, and collect its results."""
    from tensorlap.server.conversions.demos import prepare_first_demo
    from tensorlap.server.conversions.queue import Queue
    from tensorlap.server.conversions.sources import add_source, check_wanted, identify
    from tensorlap.server.conversions.worker import Worker
    from tensorlap.server.hosting.listener import EVERYWHERE, LOOPBACK, require_free_port
    from tensorlap.server.hosting.logs import start_logging
    from tensorlap.server.hosting.serving import prepare_lan, serving
    from tensorlap.server.http.context import Context, origin_of
    from tensorlap.server.http.lan import print_qr
    from tensorlap.server.page_files import require_page
    from tensorlap.server.storage.store import opened
    from tensorlap.server.storage.tokens import digest_of, new_secret

    if (cert or key) and not (lan and cert):
        raise UserError("--cert goes with --lan, and --key with --cert.")
    if (host and not public_url) or (lan and public_url):
        raise UserError(
            "Other devices come in either through --lan, or through a proxy: --public-url, and perhaps --host."
        )
    origin = origin_of(public_url) if public_url else None
    identified = [identify(source) for source in sources or ()]
    check_wanted(conversion, identified)
    require_page()
    require_free_port(EVERYWHERE if lan else host or LOOPBACK, port)
    start_logging(log_level)
    with opened(data, database) as store:
        owner = new_secret()
        limits = Limits(max_upload, rate_limit, job_seconds, job_memory)
        context = Context(Queue(store, queue), limits, digest_of(owner), origin)
        context.queue.check()
        guests = prepare_lan(store, port, cert, key) if lan else None
        with live_progress() as show:
            models = [
                add_source(store, source, show, verbose, conversion | {"intermediates": intermediates})
                for source in identified
            ]
        for model in models:
            for warning in model.manifest.warnings:
                warn(f"{model.name}: {warning}")
        # Someone who brings a model wants it timed undisturbed, and can still ask for this one on the page.
        if not (models or origin):
            prepare_first_demo(context.queue)
        working = nullcontext() if queue else Worker(context.queue, limits, verbose).running()
        with suppress(KeyboardInterrupt), working, serving(context, host or LOOPBACK, port, guests) as address:
            address += f"?model={models[0].id}" if models and not origin else ""
            link = f"{origin}/#token={owner}" if origin else f"{address}{'&' if models else '?'}token={owner}"
            stdout.print(f"tensorlap is running at {address}" + (f" for {origin}" if origin else ""), style="bold")
            # A shared server's output is a log, unless someone is watching it.
            if stdout.is_terminal or not origin:
                stdout.print(f"To add and delete models, until it stops: {link}")
            else:
                stdout.print("Everything needs a token. Make one with `tensorlap token create`.")
            if guests:
                stdout.print("On other devices, scan this or open the link, and accept the certificate:")
                print_qr(guests.invitation.links[0])
                stdout.print("\n".join(guests.invitation.links))
            stdout.print(printable(f"Models and results are kept in {store.title}. Press Ctrl-C to stop."))
            if not no_open:
                _open_browser(link)
            wait_for_a_signal()


def _open_browser(address: str) -> None:
    import os
    import sys
    import threading
    import webbrowser

    # With no display, Python would start a text browser in this very terminal.
    if sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
