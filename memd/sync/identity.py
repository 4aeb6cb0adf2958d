"""This machine's key and self-signed certificate, whose SHA-256 is its id, and the TLS contexts made of them."""

import ssl
from collections.abc import Collection
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from secrets import token_hex

from memd.errors import Unavailable
from memd.sync.peer_list import write_privately


class Identity:
    def __init__(self, path: Path) -> None:
        self._path = path
        if not path.exists():
            write_privately(path, _generated())
        try:
            text = path.read_text()
            self.certificate = text[text.index("-----BEGIN CERTIFICATE") :]
            self.id = id_of(self.certificate)
            self.context([], server=True)
        except (ValueError, OSError):
            raise Unavailable(f"{path} is damaged. Delete it, and pair each machine again.") from None

    def context(self, trusted: Collection[str] | None, *, server: bool) -> ssl.SSLContext:
        """Only the *trusted* certificates pass. With None any does, and the caller must tell whom it has reached."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if server else ssl.PROTOCOL_TLS_CLIENT)
        context.minimum_version, context.check_hostname = ssl.TLSVersion.TLSv1_3, False
        context.verify_mode = ssl.CERT_NONE if trusted is None else ssl.CERT_REQUIRED
        if server:
            context.num_tickets = 0  # A resumed session would skip the check of an unpaired machine.
        if server or trusted is not None:
            context.load_cert_chain(self._path)
        if trusted:
            context.load_verify_locations(cadata="".join(trusted))
        return context


def id_of(certificate: str | bytes) -> str:
    """Take it as PEM text or as DER."""
    return sha256(ssl.PEM_cert_to_DER_cert(certificate) if isinstance(certificate, str) else certificate).hexdigest()


def _generated() -> bytes:
    """The subject is random, as `ssl` confuses equal ones. It is valid at any date that a wrong clock may show."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, pem = ec.generate_private_key(ec.SECP256R1()), serialization.Encoding.PEM
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, token_hex(16))])
    span = datetime(1960, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), *span)
    certificate = builder.add_extension(x509.BasicConstraints(False, None), critical=True).sign(key, hashes.SHA256())
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return private + certificate.public_bytes(pem)
