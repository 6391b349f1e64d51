"""What `tensorlap serve` starts: a listener for this computer and, on request, one for other devices."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from tensorlap.common.errors import UserError
from tensorlap.server.hosting.expiry import start_expiring
from tensorlap.server.hosting.listener import EVERYWHERE, LOOPBACK, hosted
from tensorlap.server.http.app import create_app
from tensorlap.server.http.context import LOOPBACK_HOSTS, Context
from tensorlap.server.http.lan import Invitation, new_lan_token, own_addresses, own_names
from tensorlap.server.storage.store import Store

if TYPE_CHECKING:
    from tensorlap.server.hosting.certificates import Tls


@dataclass(frozen=True)
class Lan:
    tls: "Tls"
    invitation: Invitation


def prepare_lan(store: Store, port: int, certificate: Path | None, key: Path | None) -> Lan:
    from tensorlap.server.hosting.certificates import Tls, self_signed

    folder = store.folder / "lan"
    addresses = own_addresses()
    names = [*addresses, *own_names(), "localhost", LOOPBACK]
    tls = Tls(certificate, key or certificate) if certificate else self_signed(folder, names)
    # A given certificate is trusted under its own names alone, so links use those.
    certified = [name for name in tls.names if name not in LOOPBACK_HOSTS and not {"*", ":"} & set(name)]
    linked = (certified if certificate else []) or addresses or [LOOPBACK]
    return Lan(tls, Invitation(new_lan_token(store), frozenset([*names, *tls.names]), linked, port))


@contextmanager
def serving(context: Context, host: str, port: int, lan: Lan | None) -> Iterator[str]:
    """Yields the address for this computer."""
    context = replace(context, invitation=lan.invitation if lan else None)
    local = create_app(context)
    with ExitStack() as listeners:
        listeners.callback(start_expiring(context.store))
        local_port = None
        if lan is None:
            local_port = listeners.enter_context(hosted(local, host, port))
        else:
            guests = create_app(replace(context, for_guests=True))
            lan.invitation.port = listeners.enter_context(hosted(guests, EVERYWHERE, port, lan.tls))
            # Plain HTTP beside it spares this computer's browser the certificate warning.
            with suppress(UserError, OverflowError):
                local_port = listeners.enter_context(hosted(local, LOOPBACK, lan.invitation.port + 1))
        yield f"http://{LOOPBACK}:{local_port or listeners.enter_context(hosted(local))}/"
