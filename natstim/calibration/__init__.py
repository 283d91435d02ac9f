"""From photometer readings to a curve that makes a screen linear."""
