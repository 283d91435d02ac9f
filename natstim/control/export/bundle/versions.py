"""The versions of the software that made a bundle's stimuli and its analysis."""

import platform
import re
from collections import Counter
from collections.abc import Iterable
from importlib import metadata

from packaging.requirements import Requirement

import natstim

_ANALYSIS_PACKAGES = ("numpy", "scipy", "pandas", "matplotlib", "pillow")


def format_requirements(stimulus_versions: Iterable[str]) -> str:
    """Pin every package that natstim needs. `stimulus_versions` has stimgen's, for each session.

    Those that made most of the stimuli take precedence over this machine's, if this release of
    natstim ran on them.
    """
    versions, counts = _find_installed_requirements(), Counter(stimulus_versions)
    lines = [f"# natstim {natstim.__version__}, Python {platform.python_version()}"]
    for text, count in reversed(counts.most_common()):
        lines.append(f"# The stimuli of {count} session(s) were made by {text}.")
        if (packages := parse_versions(text)).pop("natstim", "") == natstim.__version__:
            versions |= packages
    lines += (f"{name}=={versions[name]}" for name in sorted(versions))
    return "".join(f"{line}\n" for line in lines)


def parse_versions(text: str) -> dict[str, str]:
    """Read a stimulus's "natstim 0.2.0, numpy 2.4.6"."""
    return dict(re.findall(r"([\w-]+) ([^\s,]+)", text))


def get_analysis_versions() -> dict[str, str]:
    return {"natstim": natstim.__version__} | {
        name: metadata.version(name) for name in _ANALYSIS_PACKAGES
    }


def describe_differences(recorded: dict[str, str]) -> str:
    """Name the `recorded` versions that are not the installed ones."""
    return ", ".join(
        f"{name} {recorded[name]:.40} (here {installed})"
        for name, installed in get_analysis_versions().items()
        if recorded.get(name, installed) != installed
    )


def _find_installed_requirements() -> dict[str, str]:
    versions: dict[str, str] = {}
    pending = ["natstim"]
    while pending:
        for requirement in map(Requirement, metadata.requires(pending.pop()) or ()):
            applies = not requirement.marker or requirement.marker.evaluate({"extra": ""})
            if applies and (name := requirement.name.lower()) not in versions:
                versions[name] = metadata.version(name)
                pending.append(name)
    return versions
