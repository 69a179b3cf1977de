"""The manual's examples print what it says, and it names only what is there."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import secateur as sc
from secateur.cli.app import app

pytestmark = pytest.mark.usefixtures("general_code")

ROOT = Path(__file__).parent.parent
PAGES = {
    page: page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}


def blocks(language, text):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "code",
    [pytest.param(code, id=p.name) for p, text in PAGES.items() for code in blocks("python", text)],
)
def test_an_example_prints_what_it_says(code, capsys, folder):
    exec(code, {"__name__": "example"})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^# (.*)", code, re.MULTILINE)


def test_the_tutorials_commands_print_what_it_shows(folder):
    steps = "".join(blocks("console", PAGES[ROOT / "docs" / "tutorial.md"])).split("$ ")[1:]
    assert steps
    for line, *shown in map(str.splitlines, steps):
        program, *arguments = shlex.split(line)
        if program == "cat":
            output = Path(*arguments).read_text(encoding="utf-8-sig")
        else:
            command = [sys.executable, "-X", "utf8", "-m", program, *arguments]
            output = subprocess.check_output(command, stderr=subprocess.STDOUT, encoding="utf-8")
        assert [each for each in output.splitlines() if each in shown] == shown, output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_have_their_options_and_links_lead_somewhere(page):
    commands = typer.main.get_command(app).commands
    for name, rest in re.findall(
        r"secateur (solve|verify|study|map|compare|compile|devices)\b([^`\n]*)", PAGES[page]
    ):
        known = {flag for each in commands[name].params for flag in each.opts + each.secondary_opts}
        assert set(re.findall(r"--[a-z-]+", rest)) <= known
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / file).resolve() if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", PAGES[target].lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_the_manual_has_every_public_name_and_every_option():
    assert set(re.findall(r"`(\w+)", PAGES[ROOT / "docs" / "api.md"])) >= set(sc.__all__)
    options = typer.main.get_command(app).commands["solve"].params
    flags = {flag for option in options for flag in option.opts if flag.startswith("--")}
    assert set(re.findall(r"--[a-z-]+", PAGES[ROOT / "docs" / "solving.md"])) >= flags


def test_the_reference_is_generated_for_every_public_name_and_toolkit_module():
    text = PAGES[ROOT / "docs" / "reference.md"] + PAGES[ROOT / "docs" / "toolkit.md"]
    modules = (ROOT / "src" / "secateur" / "toolkit").glob("[!_]*.py")
    wanted = {*sc.__all__, "toolkit", *(f"toolkit.{module.stem}" for module in modules)}
    assert set(re.findall(r"^\.\. auto\w+:: secateur\.(\S+)", text, re.MULTILINE)) >= wanted


def test_the_index_links_to_every_page():
    index = ROOT / "docs" / "index.md"
    pages = {page.name for page in PAGES if page.parent == index.parent and page != index}
    assert set(re.findall(r"\]\(([\w-]+\.md)", PAGES[index])) == pages


def test_no_page_sends_the_reader_to_pythons_help():
    assert [page.name for page, text in PAGES.items() if "`help(" in text] == []
