from typing import Annotated

import pytest
from pydantic import Field

from natstim.common.files import read_text, writing
from natstim.common.settings import Settings, load_settings
from natstim.errors import InputError, StateError


class Screen(Settings):
    width_cm: float = 40


class Lab(Settings):
    name: str
    sizes: tuple[Annotated[int, Field(ge=2)], ...] = Field((3,), min_length=1)
    screen: Screen = Screen()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            'name = "a"\n[screen]\nwidht_cm = 3',
            "screen: Unknown key 'widht_cm'. Did you mean 'width_cm'",
        ),
        ('name = "a"\n[screen]\nwidth_cm = "wide"', 'width_cm: This must be a number, not "wide"'),
        ('name = "a"\n[screen]\nwidth_cm = nan', "screen.width_cm: .*finite"),
        ('name = "a"\nsizes = 4', r"sizes: This must be a list, such as \[4\], not 4"),
        ('name = "a"\nsizes = []', "sizes: This must have 1 or more entries"),
        ('name = "a"\nsizes = [1]', r"sizes\[1\]: This must be at least 2, not 1.$"),
        ('name = "a"\nscreen = true', "screen: This must be a table of keys and values, not true"),
        ("", "name: This key is required"),
        ("name = a", "not valid TOML.*line 1"),
        ("name = " + "[" * 5000 + "]" * 5000, "nest"),
    ],
)
def test_a_fault_is_named_with_its_file_and_key(tmp_path, text, message):
    (path := tmp_path / "lab.toml").write_text(text)
    with pytest.raises(InputError, match=f"lab.toml.*{message}"):
        load_settings(Lab, path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["Müller", "é", "5° × 5°, „Größe“", "plain", "בחרו", "请选择"])
def test_text_reads_the_same_however_an_editor_saved_it(tmp_path, encoding, name):
    (path := tmp_path / "lab.toml").write_bytes(f'name = "{name}"\r\n'.encode(encoding))
    assert load_settings(Lab, path).name == name


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Выберите текстуру", "cp1251"),
        ("Dvořák", "cp1250"),
        ("Müller", "cp1252"),
        ("请选择", "gbk"),
    ],
)
def test_an_old_code_page_is_never_guessed_but_may_be_in_comments(tmp_path, name, encoding):
    (path := tmp_path / "lab.toml").write_bytes(f'name = "{name}"'.encode(encoding))
    with pytest.raises(InputError, match="Save the file as UTF-8"):
        load_settings(Lab, path)
    path.write_bytes(f'name = "a" # {name}'.encode(encoding))
    assert load_settings(Lab, path).name == "a"


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    (path := tmp_path / "big").write_text("x" * 11)
    with pytest.raises(InputError, match="11 bytes; the limit is 10"):
        read_text(path, 10)


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    (path := tmp_path / "out.csv").write_text("old")

    def fail_halfway():
        with writing(path) as scratch:
            scratch.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail_halfway()
    with pytest.raises(StateError, match="--overwrite"), writing(path, overwrite=False):
        pass
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("out.csv", "old")]
