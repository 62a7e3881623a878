"""Where a server listens, and what it needs before it may listen beyond this machine."""

import os
import re
import ssl
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple, Self

import grpc

from armsight.errors import ArmsightError

DEFAULT_ADDRESS = "127.0.0.1:50051"
TOKEN_VARIABLE = "ARMSIGHT_TOKEN"
MIN_TOKEN_LENGTH = 16


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"(\[[0-9a-f:.]+\]|[\w.-]+):([0-9]{1,5})", text.strip().lower())
        if not match or int(match[2]) > 65535:
            raise ArmsightError(f"{text!r} is no address. Write it as HOST:PORT, such as {DEFAULT_ADDRESS}.")
        return cls(match[1], int(match[2]))

    @property
    def is_loopback(self) -> bool:
        try:
            return ip_address(self.host.strip("[]")).is_loopback
        except ValueError:
            return self.host == "localhost"

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def read_token(file: Path | None = None) -> str | None:
    """The token in a file or else in the environment: never an argument, which a process list would show."""
    token = (file.read_text("utf-8-sig", "replace") if file else os.environ.get(TOKEN_VARIABLE, "")).strip()
    if (file or token) and not re.fullmatch(rf"[!-~]{{{MIN_TOKEN_LENGTH},1024}}", token):
        raise ArmsightError(
            f"The token in {file or '$' + TOKEN_VARIABLE} must be one word of {MIN_TOKEN_LENGTH} to 1024 ASCII "
            "characters. Make one with `openssl rand -hex 32`."
        )
    return token or None


@dataclass(frozen=True)
class Listener:
    """An address with its protection. An unsafe one cannot be made."""

    address: str = DEFAULT_ADDRESS
    certificate: Path | None = None
    key: Path | None = None
    token: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if bool(self.certificate) != bool(self.key):
            raise ArmsightError("TLS needs both a certificate and its key. Pass --tls-cert and --tls-key.")
        if not Address.parse(self.address).is_loopback and not (self.certificate and self.token):
            raise ArmsightError(
                f"{self.address} can be reached from other machines, so it needs TLS and a token. Pass --tls-cert and "
                f"--tls-key, and --token-file or ${TOKEN_VARIABLE}; or listen on {DEFAULT_ADDRESS}."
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
                return f"{host}:{server.add_secure_port(f'{host}:{port}', credentials)}"
            return f"{host}:{server.add_insecure_port(f'{host}:{port}')}"
        except RuntimeError as error:
            raise ArmsightError(
                f"Cannot listen on {self.address}: the port is in use, or the address is not this machine's. "
                "Stop the program that uses it, or choose another --listen."
            ) from error
