"""This machine's private key and self-signed certificate. A machine's id is the SHA-256 of its certificate, in hex."""

import ssl
from collections.abc import Collection
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from secrets import token_hex

from memd.errors import Unavailable
from memd.sync.private_file import write_privately

_SHORT_ID_CHARS = 16
# The certificate must be valid at any date that a wrong clock may show.
_VALID_FROM = datetime(1960, 1, 1, tzinfo=UTC)
_VALID_UNTIL = datetime(9999, 12, 31, tzinfo=UTC)


class Identity:
    """The key and certificate in a PEM file, which is made if there is none. A damaged file raises Unavailable."""

    def __init__(self, path: Path) -> None:
        self._path = path
        if not path.exists():
            write_privately(path, _generate_key_and_certificate())
        try:
            text = path.read_text()
            self.certificate = text[text.index("-----BEGIN CERTIFICATE") :]
            self.id = certificate_id(self.certificate)
            self.context([], server=True)  # This loads the key, and so checks it.
        except (ValueError, OSError):
            raise Unavailable(f"{path} is damaged. Delete it, and pair each machine again.") from None

    def context(self, trusted: Collection[str] | None, *, server: bool) -> ssl.SSLContext:
        """Return a TLS context that accepts only the *trusted* certificates, given as PEM.

        With None, as in pairing, it accepts anyone, and the caller must check whom it has reached.
        """
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if server else ssl.PROTOCOL_TLS_CLIENT)
        context.minimum_version = ssl.TLSVersion.TLSv1_3
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE if trusted is None else ssl.CERT_REQUIRED
        if server:
            context.num_tickets = 0  # A resumed session would skip the check of an unpaired machine.
        if server or trusted is not None:
            context.load_cert_chain(self._path)
        if trusted:
            context.load_verify_locations(cadata="".join(trusted))
        return context


def certificate_id(certificate: str | bytes) -> str:
    """Return the id of the machine that has a certificate, which is given as PEM text or as DER bytes."""
    der = ssl.PEM_cert_to_DER_cert(certificate) if isinstance(certificate, str) else certificate
    return sha256(der).hexdigest()


def short_id(machine_id: str) -> str:
    """Return the start of a machine's id, which is what is shown, announced, and stored with the machine's sessions."""
    return machine_id[:_SHORT_ID_CHARS]


def _generate_key_and_certificate() -> bytes:
    # cryptography is slow to load, and is needed once in a machine's life.
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    # The name is random, as `ssl` confuses certificates that have equal names.
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, token_hex(16))])
    builder = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=_VALID_FROM,
        not_valid_after=_VALID_UNTIL,
    )
    builder = builder.add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
    certificate = builder.sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    key_bytes = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return key_bytes + certificate.public_bytes(pem)
