"""The manual's examples run as written, in a folder that holds the demo."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

from scenarios.campaign.spec_file import parse_spec

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def pages_with(*languages):
    found = [page for page in PAGES if any(blocks(page, language) for language in languages)]
    return pytest.mark.parametrize("page", found, ids=lambda page: page.name)


@pages_with("python", "console")
def test_examples_run(page, demo_folder, tmp_path, monkeypatch, command):
    monkeypatch.chdir(shutil.copytree(demo_folder, tmp_path / "demo"))
    for line in re.findall(r"^\$ liftplan (.*)", "".join(blocks(page, "console")), re.M):
        code, _, error = command(*shlex.split(line, comments=True))
        assert code == 0, f"{line}\n{error}"
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)


@pages_with("toml")
def test_specs_are_valid(page):
    for block in blocks(page, "toml"):
        spec = {"offers": {"any": {}}} | tomllib.loads(block)
        spec["data"] = {"control": "none"} | spec.get("data", {})
        assert parse_spec(spec, page.name).offers


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
