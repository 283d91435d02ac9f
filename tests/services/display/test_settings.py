from pathlib import Path

import pytest

from natstim.errors import InputError
from natstim_display.rig_file import load_rig
from natstim_display.settings import RigSettings

ROOT = Path(__file__).parents[3]


def test_the_shipped_rigs_are_the_papers():
    rigs = [load_rig(path, simulate=False) for path in sorted(ROOT.glob("deploy/rigs/*.toml"))]
    parts = {(rig.encoding, rig.response, rig.distance_cm) for rig in rigs}
    assert parts >= {("m16", "responsepixx", 90), ("mono++", "cedrus", 90)}


def test_every_key_is_documented():
    page = (ROOT / "docs/rig.md").read_text("utf-8")
    assert [key for key in RigSettings.model_fields if f"`{key}`" not in page] == []


def test_a_file_from_notepad_with_names_in_any_case(tmp_path):
    text = 'encoding = "Mono++"\r\nbuttons.2 = ["F", "J"]\r\njournal = "sync.jsonl"\r\n'
    (tmp_path / "rig.toml").write_bytes(text.encode("utf-8-sig"))
    rig = load_rig(tmp_path / "rig.toml", simulate=False)
    assert (rig.encoding, rig.buttons) == ("mono++", {2: ("f", "j")})
    assert rig.journal == tmp_path / "sync.jsonl"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("vsinc = false", "Did you mean 'vsync'"),
        ('encoding = "m-16"', "Did you mean 'm16'"),
        ("distance_cm = 0", "distance_cm"),
        ('processor = "bits#"', r'needs encoding = "mono\+\+"'),
        ('encoding = "m16"\ndither = true', "dither goes with"),
        ('buttons.2 = ["f", "F"]', "2 different buttons"),
        ("fullscreen = false", "resolution"),
    ],
)
def test_mistakes_are_named(text, message, tmp_path):
    (tmp_path / "rig.toml").write_text(text)
    with pytest.raises(InputError, match=f"rig.toml.*{message}"):
        load_rig(tmp_path / "rig.toml", simulate=False)
