"""Keys for the mutual TLS of one run."""

import datetime
import uuid
from typing import Any, NamedTuple


class Keys(NamedTuple):
    """A process's keys, in PEM. It presents this certificate, and trusts only it and its peers'."""

    certificate: str
    private: str
    peers: str = ""

    def __repr__(self) -> str:
        return "Keys(...)"

    def security(self) -> Any:
        """Convert for Dask, which keeps keys in a private folder only while OpenSSL reads them."""
        from distributed.security import Security

        trusted = self.certificate + self.peers
        settings = {"tls_ca_file": trusted, "tls_ciphers": None, "tls_max_version": None}
        for role in ("client", "scheduler", "worker"):
            settings |= {f"tls_{role}_cert": self.certificate, f"tls_{role}_key": self.private}
        return Security(require_encryption=True, **settings)


def make_keys() -> Keys:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    label = f"secateur-{uuid.uuid4().hex}"  # OpenSSL finds a trusted certificate by its name
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, label)])
    now = datetime.datetime.now(datetime.UTC)
    certificate = (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(days=1))  # the hosts' clocks may differ
        .not_valid_after(now + datetime.timedelta(days=3650))  # it is useless after the run
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return Keys(certificate.public_bytes(pem).decode(), private.decode())
