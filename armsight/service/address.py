"""Where a server listens, and what it needs before it may listen beyond this machine."""

import os
import re
import ssl
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

import grpc
from typing_extensions import Self

from armsight.errors import ArmsightError

DEFAULT_ADDRESS = "127.0.0.1:50051"
TOKEN_VARIABLE = "ARMSIGHT_TOKEN"
MIN_TOKEN_LENGTH = 16
MAX_TOKEN_LENGTH = 1024
_LAST_PORT = 65535


class Address(NamedTuple):
    """A host and a port."""

    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read HOST:PORT, where an IPv6 host is in square brackets."""
        match = re.fullmatch(r"(\[[0-9a-f:.]+\]|[\w.-]+):([0-9]{1,5})", text.strip().lower())
        if not match or int(match[2]) > _LAST_PORT:
            raise ArmsightError(f"{text!r} is no address. Write it as HOST:PORT, such as {DEFAULT_ADDRESS}.")
        return cls(match[1], int(match[2]))

    @property
    def is_loopback(self) -> bool:
        """Whether only this machine can reach the address."""
        try:
            return ip_address(self.host.strip("[]")).is_loopback
        except ValueError:
            return self.host == "localhost"

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def read_token(file: Path | None = None) -> str | None:
    """Read the token from a file, or else from $ARMSIGHT_TOKEN. Return None if there is none.

    A token is never a command's argument, since a list of processes would show it.
    """
    text = file.read_text("utf-8-sig", "replace") if file else os.environ.get(TOKEN_VARIABLE, "")
    token = text.strip()
    if (file or token) and not re.fullmatch(rf"[!-~]{{{MIN_TOKEN_LENGTH},{MAX_TOKEN_LENGTH}}}", token):
        raise ArmsightError(
            f"The token in {file or '$' + TOKEN_VARIABLE} must be one word of {MIN_TOKEN_LENGTH} to "
            f"{MAX_TOKEN_LENGTH} ASCII characters. Make one with `openssl rand -hex 32`."
        )
    return token or None


@dataclass(frozen=True)
class Listener:
    """Where a server listens, and how it is protected.

    Attributes:
        address: HOST:PORT. Port 0 stands for any free port.
        certificate: The PEM file of the server's certificate chain, for TLS.
        key: The PEM file of its private key, without a passphrase.
        token: What clients must send with every call.

    Raises:
        ArmsightError: Other machines can reach the address, but TLS or the token is missing; or the two files are
            no certificate with its key.
    """

    address: str = DEFAULT_ADDRESS
    certificate: Path | None = None
    key: Path | None = None
    token: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if bool(self.certificate) != bool(self.key):
            raise ArmsightError(
                "TLS needs both a certificate and its key. Give both: `armsight serve --tls-cert PEM --tls-key PEM`."
            )
        if not Address.parse(self.address).is_loopback and not (self.certificate and self.token):
            raise ArmsightError(
                f"{self.address} can be reached from other machines, so it needs TLS and a token. Give them as in "
                f"`armsight serve --tls-cert PEM --tls-key PEM --token-file FILE`, or listen on {DEFAULT_ADDRESS}."
            )
        if self.certificate:
            try:
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.certificate, self.key, password="")
            except OSError as error:
                raise ArmsightError(
                    f"{self.certificate} and {self.key} are no certificate with its key ({error.strerror}). "
                    "Give two PEM files, the key without a passphrase."
                ) from error

    def bind(self, server: grpc.aio.Server) -> str:
        """Take the port, and return the address with port 0 replaced by the one that was chosen."""
        host, port = Address.parse(self.address)
        # gRPC is content with one of a name's addresses, so a port that is taken on the other would go unnoticed.
        host = "127.0.0.1" if host == "localhost" else host
        try:
            if self.certificate and self.key:
                credentials = grpc.ssl_server_credentials([(self.key.read_bytes(), self.certificate.read_bytes())])
                port = server.add_secure_port(f"{host}:{port}", credentials)
            else:
                port = server.add_insecure_port(f"{host}:{port}")
        except RuntimeError as error:
            raise ArmsightError(
                f"Cannot listen on {self.address}: the port is in use, or the address is not this machine's. "
                "Stop the program that uses it, or listen on another address."
            ) from error
        return f"{host}:{port}"
