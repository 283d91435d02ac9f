"""The self-signed certificate by which clients know a rig."""

import secrets
from datetime import UTC, datetime, timedelta
from functools import cache

CERTIFICATE_NAME = "natstim-rig"
"""Clients trust one certificate and ask for this name, so a rig's address is free to change."""


@cache
def belong_together(private_key: str, certificate: str) -> bool:
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    try:
        public_key = x509.load_pem_x509_certificate(certificate.encode()).public_key()
        return load_pem_private_key(private_key.encode(), None).public_key() == public_key
    except ValueError, TypeError:
        return False


def self_signed() -> tuple[str, str]:
    """A new private key and its certificate, both as PEM."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string(f"CN={CERTIFICATE_NAME},OU={secrets.token_hex(8)}")
    now = datetime.now(UTC)
    certificate = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        # A pinned certificate gains nothing from dates, and a lab PC's clock may be far off.
        not_valid_before=now - timedelta(days=20 * 365),
        not_valid_after=now + timedelta(days=50 * 365),
    ).add_extension(x509.SubjectAlternativeName([x509.DNSName(CERTIFICATE_NAME)]), critical=False)
    pem = serialization.Encoding.PEM
    return (
        key.private_bytes(
            pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        ).decode(),
        certificate.sign(key, hashes.SHA256()).public_bytes(pem).decode(),
    )
