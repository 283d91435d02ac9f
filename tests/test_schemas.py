import json
import subprocess
import sys
import tomllib
from pathlib import Path

import jsonschema
import pytest

from tests.support.processes import natstim

ROOT = Path(__file__).parents[1]
SHIPPED = {
    "protocol": "natstim/experiment/protocols",
    "study": "natstim/experiment/studies",
    "rig": "deploy/rigs",
}
LEAST = {"models": ["l2"], "patch_sizes": [3]}


def validator(kind):
    schema = json.loads((ROOT / f"natstim/schemas/{kind}.schema.json").read_text("utf-8"))
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def test_the_command_prints_schemas_that_are_up_to_date(tmp_path):
    subprocess.run([sys.executable, ROOT / "tools/make_schemas.py", tmp_path], check=True)
    for kind in SHIPPED:
        made = (tmp_path / f"{kind}.schema.json").read_text("utf-8")
        assert natstim("schema", kind).stdout == made, "Run `make schemas`."


@pytest.mark.parametrize("kind", SHIPPED)
def test_every_shipped_file_passes(kind):
    files = list((ROOT / SHIPPED[kind]).glob("*.toml"))
    assert files
    for file in files:
        validator(kind).validate(tomllib.loads(file.read_text("utf-8")))


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("protocol", {"models": ["l2"]}),
        ("protocol", LEAST | {"timing": {"hold": 3}}),
        ("protocol", LEAST | {"morph": 2}),
        ("protocol", LEAST | {"vary": {"hold": [1]}}),
        ("study", {"sessions": ["exp1"], "order": "latin"}),
        ("rig", {"distance_cm": "far"}),
    ],
)
def test_a_mistake_fails(kind, settings):
    assert not validator(kind).is_valid(settings)
