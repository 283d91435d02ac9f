"""What the drivers share: time, serial lines, sound and VPixx's library."""
