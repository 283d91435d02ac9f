"""Writes the JSON Schemas of the settings files, into natstim/schemas or the folder given."""

import json
import sys
from pathlib import Path

from natstim.common.settings import Settings

# Only here, since reading every class's source would slow each start of natstim.
Settings.model_config["use_attribute_docstrings"] = True


def for_toml(node):
    """TOML has no null, so an optional key has just its other type."""
    if isinstance(node, list):
        return list(map(for_toml, node))
    if not isinstance(node, dict):
        return node
    node = {key: for_toml(value) for key, value in node.items() if value is not None}
    if {"type": "null"} in node.get("anyOf", ()):
        others = [each for each in node.pop("anyOf") if each != {"type": "null"}]
        node |= others[0] if len(others) == 1 else {"anyOf": others}
    # pydantic leaves a limit under its own name where a validator stands before it.
    for short, long in (("ge", "minimum"), ("le", "maximum"), ("gt", "exclusiveMinimum")):
        if short in node:
            node[long] = node.pop(short)
    if isinstance(node.get("description"), str):
        node["description"] = node["description"].partition("\n\nExamples")[0]
    return node


def schemas():
    from natstim.experiment.design import NUMERIC_SETTINGS
    from natstim.experiment.protocol import Protocol
    from natstim.experiment.study import Study
    from natstim.experiment.tasks import TASKS
    from natstim_display.settings import RigSettings

    kinds = {"protocol": Protocol, "study": Study, "rig": RigSettings}
    made = {name: for_toml(kind.model_json_schema()) for name, kind in kinds.items()}
    for name in ("protocol", "study"):
        # It defaults to the file's name.
        made[name]["required"].remove("name")
    protocol, keys = made["protocol"], made["protocol"]["properties"]
    protocol["anyOf"] = [{"required": ["models", "patch_sizes"]}, {"required": ["stimuli"]}]
    keys["task"]["examples"] = TASKS.names()
    keys["vary"]["propertyNames"] = {"enum": list(NUMERIC_SETTINGS)}
    protocol["$defs"]["Adaptive"]["properties"]["vary"]["enum"] = list(NUMERIC_SETTINGS)
    return made


if __name__ == "__main__":
    folder = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parents[1] / "natstim/schemas")
    folder.mkdir(exist_ok=True)
    for name, schema in schemas().items():
        schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema
        text = json.dumps(schema, indent=2, ensure_ascii=False) + "\n"
        (folder / f"{name}.schema.json").write_text(text, "utf-8")
