"""Who can use the console, and what it leaves behind."""

import signal
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from natstim.v1.display_pb2 import STATE_PAUSED
from tests.console.support import console, press
from tests.support.processes import at_home, eventually, natstim


@pytest.fixture
def other_site(tmp_path):
    (tmp_path / "index.html").write_text("<title>Another site</title>")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_another_site_can_neither_drive_nor_read_it(page, url, rig, files, other_site):
    root, _, key = url.partition("#key=")
    rig.start(rig.prepare(files.long, "console-guard"))
    rig.display.pause()
    expect(page.locator("#state")).to_have_text("paused")

    post = """([url, options]) => fetch(url, {method: "POST", body: "{}", ...options})
        .then((reply) => reply.status, () => "blocked")"""
    with_key = {"headers": {"Authorization": f"Bearer {key}"}}
    other = page.context.new_page()
    other.goto(other_site)
    assert other.evaluate(post, [f"{root}api/stop", {"mode": "no-cors"}]) in (0, "blocked")
    for action in ("stop", "sessions"):
        assert other.evaluate(post, [f"{root}api/{action}", with_key]) == "blocked"
    other.set_content(f'<iframe src="{url}"></iframe>')
    assert other.frames[1].locator("#start").count() == 0

    assert other.goto(root.replace("127.0.0.1", "rebound.test")).status == 403
    other.goto(root)
    expect(other.locator("#alerts")).to_contain_text("lacks the console's key")
    assert rig.display.status().state == STATE_PAUSED
    assert page.evaluate(post, ["api/sessions", with_key]) == 200


def test_every_action_needs_the_key_the_host_and_the_origin(page, url, action_names):
    root, _, key = url.partition("#key=")
    good = {"Authorization": f"Bearer {key}"}
    bad = [
        {},
        {"Authorization": f"Bearer {key[:-1]}"},
        good | {"Origin": "http://127.0.0.1:1"},
        good | {"Origin": "null"},
        good | {"Host": f"rebound.test:{urlsplit(url).port}"},
        good | {"Host": "127.0.0.1.rebound.test"},
    ]

    def post(action, headers, body="{}"):
        return page.request.post(f"{root}api/{action}", headers=headers, data=body)

    for action in action_names:
        assert {post(action, headers).status for headers in bad} == {403}
    assert post("health", good).status == 200
    for action, body, words in [
        ("describe", {"name": __file__}, "Unknown protocol or study"),
        ("describe", {"name": 1.5}, "name: Input should be"),
        ("begin", {"action": "erase", "arguments": {}}, "Unknown job"),
        ("pause", "[", "JSON object"),
    ]:
        reply = post(action, good, body)
        assert (reply.status, words in reply.json()["cause"]) == (400, True)


def test_a_file_that_was_never_saved_does_not_outlive_the_console(blank_page, lab, tmp_path):
    environment = at_home(lab.pc) | {"TMPDIR": str(tmp_path)}
    with console("--rig", lab.address, env=environment, ending=signal.SIGTERM) as url:
        blank_page.route("**/api/result", lambda route: route.abort())
        blank_page.goto(url)
        press(blank_page, "Rig")
        press(blank_page, "Back up")
        eventually(lambda: list(tmp_path.rglob("natstim-backup-*.sqlite")))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.acceptance
def test_a_port_in_use_is_named(url):
    port = urlsplit(url).port
    assert f"Port {port} is in use" in natstim("console", "--port", port, expect=1).stderr
