"""HTTPS for other devices: browsers give WebGPU and threads only to a secure context."""

import ipaddress
import socket
import ssl
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from cheroot.ssl.builtin import BuiltinSSLAdapter
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from tensorlap.common.errors import UserError, summary_of
from tensorlap.server.http.lan import write_private

LIFETIME, RENEW_BEFORE = timedelta(days=365), timedelta(days=7)


class Tls(BuiltinSSLAdapter):
    def __init__(self, certificate: Path, key: Path) -> None:
        try:
            self.leaf = x509.load_pem_x509_certificates(certificate.read_bytes())[0]
            # With no password given, OpenSSL would stop to ask for one.
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password=b"")
            super().__init__(str(certificate), str(key))
        except (OSError, ValueError) as error:
            raise UserError(
                f"The certificate {certificate} and key {key} cannot be used: {summary_of(error, 80)}. "
                "Give a PEM certificate and its own PEM key, with no password."
            ) from error

    @property
    def names(self) -> list[str]:
        return _names_in(self.leaf)

    def wrap(self, sock: socket.socket) -> tuple[Any, dict[str, str]]:
        """Leaves the handshake to the first read.

        cheroot would shake hands in its one accepting thread, where a phone that connects and then says nothing
        holds up every other device.
        """
        wrapped = self.context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False)
        return wrapped, {"wsgi.url_scheme": "https", "HTTPS": "on"}


def self_signed(folder: Path, names: Sequence[str]) -> Tls:
    """Kept for as long as it fits, because every device must accept a new one again."""
    path = folder / "certificate.pem"
    try:
        kept = Tls(path, path)
        if set(names) <= set(kept.names) and kept.leaf.not_valid_after_utc > datetime.now(UTC) + RENEW_BEFORE:
            return kept
    except UserError:
        pass
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "tensorlap")])
    start = datetime.now(UTC) - timedelta(days=1)  # a phone's clock may be behind
    certificate = (
        x509.CertificateBuilder(
            subject, subject, key.public_key(), x509.random_serial_number(), start, start + LIFETIME
        )
        .add_extension(x509.SubjectAlternativeName(map(_general_name, names)), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    write_private(path, certificate.public_bytes(pem) + private)
    return Tls(path, path)


def _general_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)


def _names_in(certificate: x509.Certificate) -> list[str]:
    try:
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except x509.ExtensionNotFound:
        return []
    return [str(name.value).lower() for name in names if isinstance(name, x509.DNSName | x509.IPAddress)]
