"""The link by which other devices reach this server."""

import ipaddress
import os
import socket
from dataclasses import dataclass
from pathlib import Path

from tensorlap.server.storage.store import Store

TOKEN_NAME = "lan"
# Adapters that only containers, virtual machines and tunnels can reach come last.
VIRTUAL_ADAPTERS = ("docker", "br-", "veth", "virbr", "vmnet", "vbox", "utun", "tun", "tailscale", "hyper-v", "virtual")


@dataclass
class Invitation:
    token: str
    hosts: frozenset[str]  # the names that the server answers to
    addresses: list[str]  # the names to put in links, best first
    port: int

    @property
    def links(self) -> list[str]:
        return [f"https://{address}:{self.port}/?token={self.token}" for address in self.addresses]


def own_addresses() -> list[str]:
    import ifaddr

    adapters = sorted(ifaddr.get_adapters(), key=lambda adapter: adapter.nice_name.lower().startswith(VIRTUAL_ADAPTERS))
    found = [ipaddress.ip_address(ip.ip) for adapter in adapters for ip in adapter.ips if isinstance(ip.ip, str)]
    return [str(address) for address in found if not (address.is_loopback or address.is_link_local)]


def own_names() -> list[str]:
    name = socket.gethostname().lower().removesuffix(".local")
    return [name, f"{name}.local"] if name.isascii() and name else []


def new_lan_token(store: Store) -> str:
    """Those of earlier starts stay good, so that a phone can still send the results it has kept."""
    unhashed = store.folder / "lan" / "token"  # as releases before the table of tokens kept it
    if unhashed.is_file():
        store.tokens.create(TOKEN_NAME, "run", unhashed.read_text().strip())
        unhashed.unlink()
    return store.tokens.create(TOKEN_NAME, "run")


def write_private(path: Path, content: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write(content)


def qr_svg(link: str) -> str:
    import segno

    code = segno.make_qr(link, error="m")
    return code.svg_inline(light="white", omitsize=True).replace("<svg", '<svg xmlns="http://www.w3.org/2000/svg"', 1)


def print_qr(link: str) -> None:
    import segno

    segno.make_qr(link, error="l").terminal(compact=True, border=2)
