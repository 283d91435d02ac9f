"""A rig's certificate and tokens, and the pairing files that carry them to other machines."""

import hashlib
import json
import re
import secrets
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from natstim.common.files import check_new, read_text, writing
from natstim.common.folders import config_folder
from natstim.errors import InputError, StateError, StorageError, check_choice
from natstim.rpc.address import SERVICES
from natstim.rpc.callers import OWNER
from natstim.rpc.certificate import belong_together, self_signed

PAIRING_FORMAT = 1


@dataclass(frozen=True)
class Pairing:
    """All that a client needs to call one rig."""

    certificate: str
    token: str

    @classmethod
    def read(cls, path: Path) -> Pairing:
        text = read_text(path, 100_000)
        try:
            stored = json.loads(text)
            version, pairing = stored["format"], cls(stored["certificate"], stored["token"])
            whole = "END CERTIFICATE" in pairing.certificate and pairing.token.isalnum()
        except ValueError, KeyError, TypeError, AttributeError, RecursionError:
            whole = False
        if not whole:
            raise InputError(f"{path} is not a pairing file. `natstim pair` on the rig makes one.")
        if version != PAIRING_FORMAT:
            raise InputError(f"{path} has format {version}. Upgrade natstim to read it.")
        return pairing

    def write(self, path: Path) -> None:
        _write_secret(path, json.dumps({"format": PAIRING_FORMAT} | asdict(self)))

    def install(self) -> None:
        """Keep this pairing, so that clients on this machine use it."""
        self.write(config_folder() / "rigs" / f"{_digest(self.certificate)[:16]}.json")


@dataclass(frozen=True)
class Grant:
    """What the rig keeps of a token."""

    name: str
    services: tuple[str, ...]

    @classmethod
    def read(cls, path: Path) -> Grant:
        """A damaged record opens nothing, and has a name by which it can be revoked."""
        try:
            stored = json.loads(path.read_bytes())
            return cls(str(stored["name"]), tuple(map(str, stored["services"])))
        except ValueError, KeyError, TypeError:
            return cls(f"damaged-{path.stem[:8]}", ())


class RigKeys:
    """The keys folder of a rig. Each token is a file, so revoking one needs no restart."""

    def __init__(self) -> None:
        self.folder = config_folder() / "keys"
        self._own_pairing = self.folder / "own.json"
        self._tokens = self.folder / "tokens"

    def exist(self) -> bool:
        return self._own_pairing.exists()

    def own_pairing(self) -> Pairing:
        """What programs on the rig itself use, such as the display when it calls the logger."""
        return Pairing.read(self._own_pairing)

    def identity(self) -> tuple[str, Pairing]:
        """The private key, and the rig's own pairing."""
        damaged = self._own_pairing
        with suppress(InputError, FileNotFoundError):
            pairing, damaged = self.own_pairing(), self.folder / "private.pem"
            private_key = damaged.read_text("ascii", errors="replace")
            if belong_together(private_key, pairing.certificate):
                return private_key, pairing
        raise StorageError(
            f"{damaged} is damaged or missing. Put back a copy, or delete {self.folder} and run "
            "`natstim pair` again for each machine."
        )

    def issue(self, name: str, services: tuple[str, ...], path: Path, overwrite: bool) -> None:
        """Write a pairing file with a new token. The first one also makes the certificate."""
        if not re.fullmatch(r"[\w .@-]{1,64}", name):
            raise InputError("A token's name is 1 to 64 letters, digits, spaces or . _ @ - signs.")
        if name in (OWNER.name, *self.holders()):
            raise StateError(f"There is a token called {name!r}. Choose another --name.")
        check_new(path, overwrite)
        if not self.exist():
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            private_key, certificate = self_signed()
            _write_secret(self.folder / "private.pem", private_key)
            self._grant(OWNER.name, SERVICES, certificate, self._own_pairing)
        self._grant(name, services, self.identity()[1].certificate, path)

    def holders(self) -> dict[str, tuple[str, ...]]:
        """The services that each token opens, by the token's name."""
        return {grant.name: grant.services for _, grant in self._grants()}

    def revoke(self, name: str) -> None:
        check_choice("token", name, [held for held in self.holders() if held != OWNER.name])
        for path, grant in self._grants():
            if grant.name == name:
                path.unlink()

    def grant_for(self, token: str) -> Grant | None:
        with suppress(FileNotFoundError):
            if (grant := Grant.read(self._grant_file(token))).services:
                return grant
        return None

    def _grants(self) -> list[tuple[Path, Grant]]:
        return [(path, Grant.read(path)) for path in sorted(self._tokens.glob("[0-9a-f]*.json"))]

    def _grant(self, name: str, services: tuple[str, ...], certificate: str, path: Path) -> None:
        token = secrets.token_hex(32)
        Pairing(certificate, token).write(path)
        grant = {"format": PAIRING_FORMAT, "name": name, "services": services}
        _write_secret(self._grant_file(token), json.dumps(grant))

    def _grant_file(self, token: str) -> Path:
        """The file that exists while `token` is valid. Tokens themselves are not kept."""
        return self._tokens / f"{_digest(token)}.json"


def installed_pairings() -> list[Pairing]:
    """Those that `natstim pair FILE` has taken in."""
    with suppress(PermissionError):
        files = sorted((config_folder() / "rigs").glob("[0-9a-f]*.json"))
        return [Pairing.read(path) for path in files]
    return []


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _write_secret(path: Path, text: str) -> None:
    with writing(path) as scratch:
        scratch.write_text(text, "utf-8")
