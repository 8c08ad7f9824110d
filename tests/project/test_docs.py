"""The docs' examples run, in order, in a folder that holds only the trained and exported sample."""

import re
import shutil
from itertools import groupby
from pathlib import Path

import pytest

import runtime
from runtime import limits
from tests.programs import ROOT, run

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
PHONE_WALKTHROUGH = ROOT / "docs" / "walkthrough-phone.md"  # it needs Node.js, so tests/phone runs it
BLOCK = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
END_OF_OUTPUT = "-- end of output --"
STOP_BACKGROUND_JOBS = "trap 'jobs -p | xargs -r kill 2> /dev/null || true; wait' EXIT\n"


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def steps_of(page):
    """The README's shell commands install the project and run these tests, so they are left to CI itself."""
    languages = ("python",) if page == README else ("python", "sh", "output")
    blocks = BLOCK.findall(page.read_text("utf-8"))
    return [(language, file, text) for language, file, text in blocks if file or language in languages]


def run_in_one_terminal(blocks):
    """An `output` block has lines that the commands before it print, in order. `...` stands for any text."""
    script = "".join(text if language == "sh" else f"echo '{END_OF_OUTPUT}'\n" for language, _, text in blocks)
    printed = run("bash", "-euo", "pipefail", "-c", STOP_BACKGROUND_JOBS + script).split(END_OF_OUTPUT)
    shown = [text for language, _, text in blocks if language == "output"]
    for expected, actual in zip(shown, printed[:-1], strict=True):
        lines = iter(actual.splitlines())
        for line in expected.splitlines():
            pattern = ".*".join(re.escape(part.strip()) for part in line.split("..."))
            assert any(re.fullmatch(pattern, each.strip()) for each in lines), f"{line}\nis not in\n{actual}"


@pytest.mark.parametrize("page", [page for page in PAGES if steps_of(page) and page != PHONE_WALKTHROUGH], ids=name_of)
def test_the_examples_run(page, sample_bundle, tmp_path, monkeypatch):
    for folder in ("models", "demo") if page == README else ("models",):
        shutil.copytree(sample_bundle.parent, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(runtime, "_default", None)
    run_examples(page)


def run_examples(page):
    names = {"__name__": "__main__"}
    for is_shell, blocks in groupby(steps_of(page), lambda step: step[0] in ("sh", "output") and not step[1]):
        if is_shell:
            run_in_one_terminal(list(blocks))
            continue
        for _, file, text in blocks:
            if file:
                Path(file).write_text(text, "utf-8")
            else:
                exec(compile(text, f"a block of {name_of(page)}", "exec"), names)


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)$", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", BLOCK.sub("", page.read_text("utf-8"))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []


def test_the_limits_page_states_every_limit():
    page = (ROOT / "docs" / "limits.md").read_text("utf-8")
    units = {"": 1, " MiB": 2**20, " GiB": 2**30}
    rows = re.findall(r"^\| `([A-Z_]+)` \| ([\d,]+)( [MG]iB)? \|", page, re.MULTILINE)
    stated = {name: int(number.replace(",", "")) * units[unit] for name, number, unit in rows}
    assert stated == {name: value for name, value in vars(limits).items() if name.isupper()}
