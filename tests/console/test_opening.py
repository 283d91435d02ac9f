import stat
import webbrowser
from pathlib import Path
from types import SimpleNamespace
from urllib.request import url2pathname

from natstim.console.server import Console


def test_the_browser_gets_the_key_from_a_private_file(tmp_path, monkeypatch):
    def browser(address):
        page = Path(url2pathname(address.removeprefix("file://")))
        seen.append((address, page.read_text(), stat.S_IMODE(page.stat().st_mode)))

    seen = []
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(webbrowser, "open", browser)
    console = Console(SimpleNamespace(by_name={}))
    with console._socket:
        console.open_in_browser()
    ((address, text, mode),) = seen
    assert console.url.partition("#key=")[2] not in address
    assert console.url in text
    assert mode == 0o600
    assert list(tmp_path.iterdir()) == []
