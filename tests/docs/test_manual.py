"""The manual's examples, links and tables, checked against the product."""

import json
import re
import shlex
from pathlib import Path

import jsonschema
import pytest

from whenwhere.cli import main
from whenwhere.cli.options import shown_default
from whenwhere.settings import WorkerSettings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def code_of(page):
    """Its fenced and its indented blocks."""
    return "\n".join(re.findall(r"(?s:```.*?```)|^ {4}.*", page.read_text(), re.MULTILINE)).replace("\\\n", "")


def test_every_link_and_picture_is_there_and_the_readme_lists_every_page():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
    assert all(f"(docs/{page.name})" in PAGES[0].read_text() for page in PAGES[1:])


def test_every_link_to_a_heading_finds_it():
    for page in PAGES:
        for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text()):
            headings = re.findall(r"^#+ (.*)", (page.parent / target if target else page).read_text(), re.MULTILINE)
            anchors = {re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings}
            assert heading in anchors, f"{page.name} links to {target}#{heading}"


def test_every_command_shown_exists_with_its_flags():
    lines = re.findall(r"^(?:\$ | {4})?(whenwhere \w.*)", "\n".join(map(code_of, PAGES)), re.MULTILINE)
    assert len(lines) > 10
    for line in lines:
        _, name, *words = shlex.split(line.split("|")[0], comments=True)
        flags = {flag for parameter in main.get_command(None, name).params for flag in parameter.opts}
        assert {word.split("=")[0] for word in words if word.startswith("--")} <= flags | {"--help"}, line


@pytest.mark.parametrize("topic", ["checkins", "friendships", "erasures", "meetings", "predictions", "rejected"])
def test_each_example_message_fits_its_schema(topic):
    [example] = re.findall(rf"### `{topic}`\n\n```json\n(.*?)```", (ROOT / "docs/messages.md").read_text(), re.DOTALL)
    jsonschema.validate(json.loads(example), json.loads((ROOT / f"docs/schemas/{topic}.json").read_text()))


def test_the_settings_page_gives_every_setting_as_it_is():
    rows = re.findall(
        r"^\| `WHENWHERE_(\w+)` \| `?(.*?)`? ?\| (.*) \|$", (ROOT / "docs/settings.md").read_text(), re.MULTILINE
    )
    described = {
        name.upper(): (shown_default(field), field.description) for name, field in WorkerSettings.model_fields.items()
    }
    assert {name: (default, text) for name, default, text in rows} == described
