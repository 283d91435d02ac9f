"""A bound on the memory that calls under way can make the server hold."""

from natstim.rpc.callers import Shares


class Budget(Shares):
    def __init__(self, bytes_per_token: int) -> None:
        super().__init__(bytes_per_token, "bytes")
