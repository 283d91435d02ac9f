"""Addresses as users type them."""

import ipaddress
import os
import re
from dataclasses import dataclass

from natstim.errors import InputError, check_range

SERVICES = ("stimgen", "display", "logger")
"""In the order of their ports."""
FIRST_PORT = 50051
LOOPBACK = "127.0.0.1"

_ADDRESS = re.compile(r"(?:\[(?P<v6>[0-9A-Fa-f:.]+)\]|(?P<host>[\w.-]+))(?::(?P<port>\d{1,9}))?")


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    def __post_init__(self) -> None:
        check_range("The port", self.port, 1, 65535)

    @classmethod
    def parse(cls, text: str | None, default_port: int = FIRST_PORT) -> Address:
        """Read HOST[:PORT]. With no text, $NATSTIM_RIG or else this machine."""
        text = text or os.environ.get("NATSTIM_RIG") or LOOPBACK
        match = _ADDRESS.fullmatch(text.strip())
        if not match:
            raise InputError(
                f"{text!r} is not an address. Write HOST or HOST:PORT, such as rig.lab:50051 "
                "or [::1]:50051."
            )
        return cls(match["v6"] or match["host"], int(match["port"] or default_port))

    def of(self, service: str) -> Address:
        """Where `service` is on the rig whose first port this is."""
        return Address(self.host, self.port + SERVICES.index(service))

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host.lower() == "localhost"

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"
