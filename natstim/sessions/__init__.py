"""Stored sessions as messages: what the control side, the logger and the display agree on."""
