import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from tensorlap.converter.commands.options import Intermediates
from tensorlap.converter.errors import UserError
from tensorlap.converter.terminal import Verbose, live_progress, printable, stdout, warn
from tensorlap.server.commands.options import Data

DEFAULT_PORT = 8642


def serve(
    sources: Annotated[
        list[Path] | None, typer.Argument(metavar="[SOURCE]...", help="Models, bundles or TF.js models.")
    ] = None,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free port.")] = DEFAULT_PORT,
    data: Data = None,
    no_open: Annotated[bool, typer.Option("--no-open", help="Do not open a browser.")] = False,
    lan: Annotated[bool, typer.Option("--lan", help="Let phones and other computers in, over HTTPS.")] = False,
    cert: Annotated[Path | None, typer.Option(metavar="FILE", help="A PEM certificate for --lan.")] = None,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="Its key, if that is a file of its own.")] = None,
    intermediates: Intermediates = False,
    verbose: Verbose = False,
) -> None:
    """Serve the page that runs models, and collect its results."""
    from tensorlap.server.conversion import add_source, identify
    from tensorlap.server.demos import Demos
    from tensorlap.server.hosting import EVERYWHERE, LOOPBACK, require_free_port
    from tensorlap.server.lan import print_qr
    from tensorlap.server.page_files import require_page
    from tensorlap.server.serving import prepare_lan, serving
    from tensorlap.server.storage.store import Store

    if (cert or key) and not (lan and cert):
        raise UserError("--cert goes with --lan, and --key with --cert.")
    identified = [identify(source) for source in sources or ()]
    require_page()
    require_free_port(EVERYWHERE if lan else LOOPBACK, port)

    with closing(Store(data)) as store, closing(Demos(store, verbose)) as demos:
        guests = prepare_lan(store, port, cert, key) if lan else None
        with live_progress() as show:
            models = [add_source(store, source, show, verbose, intermediates=intermediates) for source in identified]
        for model in models:
            for warning in model.manifest.warnings:
                warn(f"{model.name}: {warning}")
        # Someone who brings a model wants it timed undisturbed, and can still ask for this one on the page.
        if not models:
            demos.prepare("shapes")

        with suppress(KeyboardInterrupt), serving(store, demos, port, guests) as address:
            address += f"?model={models[0].id}" if models else ""
            stdout.print(f"tensorlap is running at {address}", style="bold")
            if guests:
                stdout.print("On other devices, scan this or open the link, and accept the certificate:")
                print_qr(guests.invitation.links[0])
                stdout.print("\n".join(guests.invitation.links))
            stdout.print(printable(f"Models and results are kept in {store.folder}. Press Ctrl-C to stop."))
            if not no_open:
                _open_browser(address)
            while True:
                time.sleep(0.5)  # a signal that lands on another thread is noticed only between sleeps


def _open_browser(address: str) -> None:
    import os
    import sys
    import threading
    import webbrowser

    # With no display, Python would start a text browser in this very terminal.
    if sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
