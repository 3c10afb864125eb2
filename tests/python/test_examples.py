"""Runs every example in the README, the docs and scripts/examples.

A page runs in a new folder outside the checkout, with the data that `qdp examples` writes:
  - its lua blocks as one script, and its python blocks as another;
  - each yaml block as a job, and each qdp command of its sh blocks;
  - each console block's prompted lines in the REPL, which must give as many errors as it shows;
  - all these in the order in which they start.
A block whose first line is a comment with a file's name is saved under that name beforehand. If
another block names the file, it is left to that one to run it. The C blocks run as one
program. Blocks of plain text hold output, or commands that install, need a cluster or take minutes.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass

import pytest
from support import EXAMPLES, ROOT
from tabular import PROGRAM

PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md"), *EXAMPLES.glob("*.md")])
SUFFIXES = {"lua": ".lua", "python": ".py", "yaml": ".yaml"}
NOT_RUN = {"text", "c", "cmake", "json"}
LANGUAGES = {*SUFFIXES, "sh", "console", *NOT_RUN}
RUN_BY_OTHER_TESTS = {"encode.c", "train_digits.py"}  # install_spec.lua and test_pipeline.py
# The most loss and the least held-out accuracy after training. With its circuit frozen, the linear
# map of reupload_digits.py reaches only 0.66 and 0.81.
LEARNERS = {
    "reupload_digits.py": (0.3, 0.88),
    "align_kernel.py": (0.3, 0.93),
    "train_iris.lua": (0.02, 0.9),
}
LACKING = re.compile(
    r"No module named '(torch|jax|cupy|sklearn|qiskit\w*|pennylane|pandas|matplotlib)'"
    "|need Apache Arrow"
)


@dataclass
class Block:
    language: str
    line: int  # of its first line of code, from 1
    code: str

    @property
    def file_name(self):
        named = re.match(r"(?:--|#) ([\w./-]+\.(?:lua|py|yaml))\b", self.code)
        return named[1] if named and self.language in SUFFIXES else None


def blocks_of(text):
    return [
        Block(found[2], text.count("\n", 0, found.start(3)) + 1, textwrap.dedent(found[3]))
        for found in re.finditer(r"^( *)```(\w*).*\n((?:.*\n)*?)\1```$", text, re.MULTILINE)
    ]


def joined(blocks):
    """One script, with every line where the page has it, so that an error names the right one."""
    script = ""
    for block in blocks:
        script += "\n" * (block.line - 1 - script.count("\n")) + block.code
    return script


def command_for(path):
    runner = sys.executable if str(path).endswith(".py") else "qdp run"
    if str(path).endswith("study.yaml"):
        runner = "qdp compare"
    return f"{runner} {shlex.quote(str(path))}"


def replay(transcript):
    typed = re.findall(r"^(?:qdp|\.\.\.)> ?(.*\n)", transcript.code, re.MULTILINE)
    assert typed, f"line {transcript.line}: a transcript with no prompt"
    command = f"printf %s {shlex.quote(''.join(typed))} | qdp repl"
    errors = len(re.findall(r"^error: ", transcript.code, re.MULTILINE))
    return f"[[ $({command} 2>&1 | grep -c '^error: ') == {errors} ]]" if errors else command


def prepare(blocks, folder):
    """Writes a page's files, and gives its commands in order."""
    commands = []

    def add(line, name, code, run=True):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(code)
        if run:
            commands.append((line, command_for(name)))

    for language in ("lua", "python"):
        if parts := [b for b in blocks if b.language == language and not b.file_name]:
            add(parts[0].line, "page" + SUFFIXES[language], joined(parts))
    for block in blocks:
        assert block.language in LANGUAGES, f"line {block.line}: unknown language"
        if name := block.file_name:
            others = [b for b in blocks if b is not block and b.language not in NOT_RUN]
            add(block.line, name, block.code, run=not any(name in b.code for b in others))
        elif block.language == "yaml":
            add(block.line, f"line-{block.line}.yaml", joined([block]))
        elif block.language == "console":
            commands.append((block.line, replay(block)))
        elif block.language == "sh":
            lines = block.code.replace("\\\n", " ").splitlines()
            commands += [(block.line, line) for line in lines if re.search(r"(^|\| *)qdp\b", line)]
    return [command for _, command in sorted(commands, key=lambda pair: pair[0])]


def run(command, **env):
    path = os.pathsep.join([os.getcwd(), str(PROGRAM.parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        env={**os.environ, "PATH": path, **env},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
    )
    if done.returncode != 0 and (lacking := LACKING.search(done.stderr)):
        pytest.skip(lacking[0])
    assert done.returncode == 0, f"{command}\n{done.stderr}"
    return done.stdout


def run_page(text, folder):
    if "\nqdp examples " not in text:
        run("qdp examples iris.csv digits.csv")
    for command in prepare(blocks_of(text), folder):
        run(command)


def name_of(path):
    return str(path.relative_to(ROOT))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_a_page(page, folder):
    run_page(page.read_text(), folder)


AROUND_C_BLOCKS = """
#include <qdp.h>
#include <stdio.h>

static qdp_status page(qdp_error *err) {
    qdp_device *device;
    qdp_recipe *recipe;
    qdp_encoder *encoder, *weighted;
    qdp_stream *stream = NULL;
    qdp_buffer *rows, *states, *weights = NULL, *vectors;
    double values[] = {1, 2, 3, 4};
    const int64_t width = 4;
    QDP_TRY(qdp_device_open("cpu", &device, err));
    const qdp_layout layout = {
        .device = device, .data = values, .dtype = QDP_FLOAT64, .shape = {2, {1, 4}},
        .strides = {4, 1}};
    QDP_TRY(qdp_buffer_wrap(&layout, NULL, NULL, NULL, &rows, err));
#define cotangent vectors
    BLOCKS
    return QDP_OK;
}

int main(void) {
    qdp_error err;
    return page(&err) != QDP_OK && fputs(err.text, stderr) >= 0;
}
"""


@pytest.mark.skipif(not (ROOT / "runtime").exists(), reason="needs the headers")
def test_the_c_blocks(folder):
    blocks = [b.code for page in PAGES for b in blocks_of(page.read_text()) if b.language == "c"]
    (folder / "page.c").write_text(AROUND_C_BLOCKS.replace("BLOCKS", "".join(blocks)))
    libraries = PROGRAM.parent.with_name("lib") if PROGRAM.parent.name == "bin" else PROGRAM.parent
    include, built = shlex.quote(str(ROOT / "runtime/include")), shlex.quote(str(libraries))
    run(f"${{CC:-cc}} page.c -I{include} -L{built} -Wl,-rpath,{built} -lqdp -o page && ./page")
    assert (folder / "states.dlpack").exists()


@pytest.mark.parametrize(
    ("language", "code", "message"),
    [
        ("lua", "error(kept)", "page.lua:7: from above"),
        ("python", "raise SystemExit('stop')", "stop"),
        ("yaml", "sorce: iris.csv", "line-7.yaml"),
        ("sh", "false | qdp \\\n  --version", "false"),
        ("console", "qdp> x = 'typed'\nqdp> error(x:upper())", "TYPED"),
        ("console", "qdp> x = 1\nerror: none comes", "== 1"),
        ("lau", "", "unknown language"),
    ],
)
def test_a_broken_example_fails(folder, language, code, message):
    page = f"# Title\n```lua\nlocal kept = 'from above'\n```\n\n```{language}\n{code}\n```\n"
    with pytest.raises(AssertionError, match=message):
        run_page(page, folder)


@pytest.mark.parametrize(
    "script",
    [
        path
        for path in sorted(EXAMPLES.iterdir())
        if path.is_file()
        and path.suffix not in (".csv", ".md")
        and path.name not in {*RUN_BY_OTHER_TESTS, *LEARNERS, "wide_digits.py"}
    ],
    ids=name_of,
)
def test_a_script(script, folder):
    # A copy, since a YAML job writes beside itself.
    copy = shutil.copytree(EXAMPLES, folder / "examples") / script.name
    if script.suffix != ".sbatch":
        run(command_for(copy))
        return
    # In place of Slurm, one task.
    (folder / "srun").write_text('#!/bin/bash\nwhile [[ $1 == -* ]]; do shift; done\nexec "$@"\n')
    (folder / "srun").chmod(0o755)
    (folder / "rows.csv").write_text("a,b\n3,4\n")
    run(f"bash {shlex.quote(str(copy))} rows.csv states.dlpack", SLURM_CPUS_PER_TASK="1")
    assert (folder / "states.dlpack").exists()


@pytest.mark.parametrize("name", LEARNERS)
def test_a_script_learns(name, folder):
    printed = run(command_for(EXAMPLES / name))
    reports = re.findall(r"loss (\S+), held-out accuracy (\S+)", printed)
    first_loss, first_accuracy, loss, accuracy = map(float, reports[0] + reports[-1])
    most_loss, least_accuracy = LEARNERS[name]
    assert loss < most_loss < first_loss, printed
    assert accuracy > max(least_accuracy, first_accuracy + 0.05), printed


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / path if path else page
        if (
            path.startswith(("../runtime/", "../lua/", "../environment"))
            and not (ROOT / "runtime").exists()
        ):
            continue  # a bundle holds no source
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_the_wide_example_classifies_digits_on_the_chain_engine():
    printed = run(command_for(EXAMPLES / "wide_digits.py"))
    assert "64 qubits" in printed and "runs on the chain engine" in printed
    assert float(re.search(r"([\d.]+)% of the test set", printed)[1]) > 97
