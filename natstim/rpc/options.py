"""What `natstim serve` hands to a service's entry point."""

from dataclasses import dataclass
from pathlib import Path

from natstim.rpc.address import Address


@dataclass(frozen=True)
class ServiceOptions:
    listen: Address
    data: Path
    """The service's own folder."""
    images: tuple[str, ...] = ()
    """stimgen's corpora, each DIR or NAME=DIR. The first is the default."""
    transfer: str | None = None
    """How stimgen reads pixel values: "srgb" or "linear". By default, by file format."""
    models: Path | None = None
    """A folder of saved model files that stimgen offers by name."""
    rig_file: Path | None = None
    """The display's settings."""
    simulate: bool = False
    """Whether the display draws off screen for a simulated observer."""
    logger: Address | None = None
    """Where the display finds the logger."""
