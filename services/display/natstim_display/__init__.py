"""The display service: it owns the screen, the response device and the clock."""
