"""The docs' examples run, their links lead somewhere, and their commands exist."""

import os
import re
import subprocess
import sys
from itertools import chain
from pathlib import Path

import pytest
import typer.main

from natstim.analysis.columns import COLUMNS
from natstim.cli.main import COMMANDS_BY_JOB, app
from natstim.experiment.study import load_experiment
from natstim.experiment.wording import Text
from natstim.launch.supervisor import Supervisor, free_ports

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIALS = sorted((ROOT / "docs/tutorials").glob("*.md"))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def run_python_examples(page, rig, folder):
    (script := folder / "example.py").write_text("\n".join(blocks(page, "python")), "utf-8")
    environment = os.environ | {"NATSTIM_RIG": rig}
    subprocess.run([sys.executable, script], cwd=folder, env=environment, check=True)


@pages_with("python")
def test_python_examples_run(page, simulated_rig, tmp_path):
    run_python_examples(page, simulated_rig, tmp_path)


@pytest.mark.acceptance
def test_the_first_releases_python_examples_run_unchanged(tmp_path):
    released = Path(os.environ.get("NATSTIM_RELEASED", ROOT / ".peers/released"))
    pages = [released / "README.md", *sorted((released / "docs").glob("*.md"))]
    pages = [page for page in pages if blocks(page, "python")]
    assert len(pages) > 8
    with Supervisor(tmp_path / "services", free_ports(), simulate=True) as rig:
        for page in pages:
            (folder := tmp_path / page.stem).mkdir()
            run_python_examples(page, str(rig.address), folder)


@pytest.mark.parametrize("name", ["experiments.md", "studies.md"])
def test_example_protocols_and_studies_load(name, tmp_path):
    examples = blocks(ROOT / "docs" / name, "toml")
    assert examples
    for text in examples:
        (path := tmp_path / "example.toml").write_text(text, "utf-8")
        assert load_experiment(path).name == "example"


def test_the_manual_lists_every_column_and_every_text():
    formats = (ROOT / "docs/data-formats.md").read_text("utf-8")
    assert [name for name in COLUMNS if f"| `{name}` |" not in formats] == []
    experiments = (ROOT / "docs/experiments.md").read_text("utf-8")
    assert [name for name in Text.model_fields if f"`{name}`" not in experiments] == []


def test_links_lead_to_files_and_headings():
    for page in (*PAGES, *TUTORIALS, ROOT / "CHANGELOG.md"):
        prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
                anchors = [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
                assert anchor in anchors, f"{page.name}: {file}#{anchor}"


def test_commands_and_their_options_exist_and_each_command_is_documented():
    commands, mentioned = typer.main.get_command(app).commands, set()
    for page in PAGES:
        text = page.read_text("utf-8").replace("\\\n", " ")
        for name, rest in re.findall(
            r"(?:^|`|exec logger )natstim ([a-z][a-z-]*)([^`#|\n]*)", text, re.M
        ):
            if name in commands or "--" in rest:
                mentioned.add(name)
                known = {
                    flag for p in commands[name].params for flag in (*p.opts, *p.secondary_opts)
                }
                assert set(re.findall(r"--[a-z-]+", rest)) <= known | {"--help"}, (page.name, name)
    assert mentioned == set(commands)
    assert sorted(chain(*COMMANDS_BY_JOB.values())) == sorted(commands)
