"""One trial as plain values: its frames, its events, and the record of an attempt."""
