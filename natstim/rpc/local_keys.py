"""Keys that an unpaired rig makes for itself, in a folder that only its account can read."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from natstim.common.files import narrow, writing
from natstim.common.folders import local_keys_folder
from natstim.errors import InputError, StorageError
from natstim.rpc.certificate import belong_together, self_signed
from natstim.rpc.keys import PAIRING_FORMAT, Pairing


class LocalKeys:
    def __init__(self) -> None:
        self.folder = local_keys_folder()
        self._file = self.folder / "keys.json"

    def pairing(self) -> Pairing | None:
        """For clients. None until this account has run a logger or a display."""
        try:
            return Pairing.read(self._file)
        except InputError, OSError:
            return None

    def identity(self) -> tuple[str, Pairing]:
        """For services: the private key, and the pairing. Lost or damaged keys are made anew."""
        from filelock import FileLock

        try:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            narrow(self.folder, 0o700)
            # The logger and the display start together, and must end up with the same keys.
            with FileLock(self.folder / "keys.lock", mode=0o600):
                return self._read() or self._make()
        except OSError as error:
            raise StorageError(
                f"Cannot keep this account's keys in {self.folder} ({error.strerror}). Change "
                "the folder's owner, or set NATSTIM_HOME to a folder that you can write in."
            ) from None

    @contextmanager
    def new_owner_mark(self, port: int) -> Iterator[str]:
        """A random word by which an open stimgen tells its owner's calls from its guests'.

        It travels with no TLS, so it opens nothing, and holds for one port and one start only.
        """
        path, mark = self.folder / f"stimgen-{port}", secrets.token_hex(16)
        # Where it cannot be kept, stimgen still serves, and every caller is a guest.
        with suppress(OSError), writing(path) as scratch:
            scratch.write_text(mark, "ascii")
        try:
            yield mark
        finally:
            with suppress(OSError):
                path.unlink()

    def owner_mark(self, port: int) -> str:
        try:
            return bytes.fromhex((self.folder / f"stimgen-{port}").read_text("ascii")).hex()
        except OSError, ValueError:
            return ""

    def _read(self) -> tuple[str, Pairing] | None:
        if pairing := self.pairing():
            private_key = str(json.loads(self._file.read_bytes()).get("private_key"))
            if belong_together(private_key, pairing.certificate):
                return private_key, pairing
        return None

    def _make(self) -> tuple[str, Pairing]:
        private_key, certificate = self_signed()
        pairing = Pairing(certificate, secrets.token_hex(32))
        with writing(self._file) as scratch:
            stored = {"format": PAIRING_FORMAT, "private_key": private_key, **vars(pairing)}
            scratch.write_text(json.dumps(stored), "utf-8")
        return private_key, pairing
