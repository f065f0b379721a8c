"""The manual's examples run, the package installs, and imports keep to their direction."""

import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hqrecog.cli import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CORE = ("hq", "scale", "imaging", "catalogue", "register", "recognize", "learn", "detect", "survey")
LAYERS = [
    "hqrecog.core",
    *(f"hqrecog.core.{name}" for name in CORE),
    "hqrecog.io",
    "hqrecog.api",
    "hqrecog",
    "hqrecog.cli",
]


@pytest.fixture
def shell(tmp_path, samples):
    shutil.copytree(samples, tmp_path / "sample_data")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def shell(script, interpreter=("bash", "-e", "-o", "pipefail")):
        done = subprocess.run([*interpreter, "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, f"{script}\n{done.stderr}"
        return done.stdout

    return shell


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def test_the_readme_runs_and_prints_what_it_shows(shell):
    printed = "".join(map(shell, blocks(PAGES[0], "sh")))
    (shown,) = blocks(PAGES[0], "text")
    assert re.sub(r"[\d.]+ *", "", shown) in re.sub(r"[\d.]+ *", "", printed)  # the last digits vary by machine


@pytest.mark.usefixtures("trained")
def test_the_python_examples_run(shell):
    examples = [block for page in PAGES for block in blocks(page, "python")]
    assert len(examples) >= 3
    assert all(shell(example, [sys.executable]) for example in examples)


@pytest.mark.usefixtures("trained")
def test_the_xargs_recipe_runs(shell, tmp_path):
    (recipe,) = blocks(ROOT / "docs" / "commands.md", "sh")
    shell(recipe.replace("-n 500", "-n 2"))
    assert (tmp_path / "results.jsonl").read_text().count('"best": "danger"') == 5


@pytest.mark.usefixtures("trained")
@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_each_help_has_an_example_that_runs_and_needs_no_numpy(shell, command):
    text = shell(f"python -X importtime -m hqrecog {command} --help 2>&1")
    assert "numpy" not in text
    assert shell("\n".join(re.findall(r"^ +(hqrecog .*)", text.split("Example")[1], re.MULTILINE)))


def test_links_in_the_manual_lead_somewhere():
    links = [page.parent / link for page in PAGES for link in re.findall(r"]\((?!http)([^)#]+)", page.read_text())]
    assert len(links) > 10
    assert [link for link in links if not link.exists()] == []


def test_a_wheel_runs_outside_the_checkout(shell, tmp_path):
    shutil.copytree(ROOT / "hqrecog", tmp_path / "source" / "hqrecog")
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path / "source")
    shell("pip wheel -q --no-deps ./source && pip install -q --no-deps --target site hqrecog-*.whl && rm -r source")
    out = shell("""export PYTHONPATH=site; python -c 'import hqrecog; print(hqrecog.__file__)'
        site/bin/hqrecog train sample_data/signs && site/bin/hqrecog recognize sample_data/p2.png""")
    assert out.startswith(str(tmp_path / "site"))
    assert "answer: danger" in out


def imports_of(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def layer_of(module):
    """The position in LAYERS of the longest name that starts it."""
    return LAYERS.index(max((layer for layer in LAYERS if f"{module}.".startswith(f"{layer}.")), key=len))


def test_imports_run_one_way():
    files = sorted(set((ROOT / "hqrecog").rglob("*.py")) - {ROOT / "hqrecog" / "__main__.py"})
    modules = {".".join(file.relative_to(ROOT).with_suffix("").parts): list(imports_of(file)) for file in files}
    assert {layer_of(module) for module in modules} == set(range(len(LAYERS)))
    assert {f"hqrecog.core.{path.parent.name}" for path in ROOT.glob("hqrecog/core/*/*.py")} <= set(LAYERS)
    for module, names in modules.items():
        assert [name for name in names if name.startswith("hqrecog") and layer_of(name) > layer_of(module)] == []
        banned = {"core": ("click", "PIL", "h5py", "pathlib"), "io": ("click",)}.get(module.split(".")[1], ())
        assert [name for name in names if name.startswith(banned)] == [], module
