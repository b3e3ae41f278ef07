"""Self-signed certificates for the servers that tests start."""

import subprocess
from pathlib import Path


def make_certificate(folder: Path, name: str, host: str) -> tuple[Path, Path]:
    """Returns the files of a certificate and its key. `host` is as in `IP:127.0.0.1`."""
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    flags = ["-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}"]
    flags += ["-addext", f"subjectAltName={host}", "-out", str(certificate), "-keyout", str(key)]
    subprocess.run(["openssl", "req", *flags], check=True, capture_output=True)
    return certificate, key
