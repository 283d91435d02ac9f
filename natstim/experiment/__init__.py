"""Protocols, and the trials that follow from a protocol and a seed."""
