"""Recognising an erased session or enrolment without keeping its id."""

import hashlib


def compute_fingerprint(record_id: str) -> str:
    return hashlib.sha256(record_id.encode()).hexdigest()[:32]
