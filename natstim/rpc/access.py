"""The two ways in which a service knows its callers: by token over TLS, or openly on loopback."""

import logging
import secrets
from collections.abc import Mapping
from typing import Any

import grpc

from natstim.errors import ForbiddenError, NatstimError, UnauthenticatedError
from natstim.rpc.callers import GUEST, OWNER, Caller
from natstim.rpc.keys import RigKeys
from natstim.rpc.local_keys import LocalKeys
from natstim.rpc.wire import OWNER_MARK

_log = logging.getLogger(__name__)


class OpenAccess:
    """An unpaired stimgen, which anyone on the machine may call."""

    def __init__(self, owner_mark: str) -> None:
        self._owner_mark = owner_mark.encode()

    def identify(self, headers: Mapping[str, str]) -> Caller:
        given = headers.get(OWNER_MARK, "").encode()
        return OWNER if secrets.compare_digest(given, self._owner_mark) else GUEST


class TokenAccess:
    """Uses the rig's keys while it is paired, and the account's local keys while it is not."""

    def __init__(self, service: str) -> None:
        self._service, self._keys, self._local = service, RigKeys(), LocalKeys()
        # Kept, so that deleting keys does not cut the display off from the logger in mid-session.
        self._own_tokens: tuple[bytes, ...] = ()
        self._certificate = ""

    def credentials(self) -> grpc.ServerCredentials:
        """They are looked up for each new connection, as clients look up theirs."""
        return grpc.dynamic_ssl_server_credentials(self._if_changed(), self._for_new_connection)

    def identify(self, headers: Mapping[str, str]) -> Caller:
        token = headers.get("authorization", "").removeprefix("Bearer ")
        if any(secrets.compare_digest(token.encode(), own) for own in self._own_tokens):
            return OWNER
        grant = self._keys.grant_for(token)
        if not grant:
            raise UnauthenticatedError(
                f"The {self._service} service needs a valid token; this one is missing, unknown "
                "or revoked. `natstim pair` on the rig makes a new one."
            )
        if self._service not in grant.services:
            raise ForbiddenError(
                f"This token opens {', '.join(grant.services)} only, not the {self._service} "
                "service."
            )
        return Caller(grant.name, is_guest=grant.services == ("stimgen",))

    def _for_new_connection(self) -> Any:
        try:
            return self._if_changed()
        except (NatstimError, OSError) as error:
            _log.error("Keeping the keys that are in use. %s", error)
            return None

    def _if_changed(self) -> Any:
        private_key, pairing = (self._keys if self._keys.exist() else self._local).identity()
        if pairing.certificate == self._certificate:
            return None
        self._certificate = pairing.certificate
        self._own_tokens += (pairing.token.encode(),)
        pair = private_key.encode(), pairing.certificate.encode()
        return grpc.ssl_server_certificate_configuration([pair])
