"""The manual's code runs, its links lead somewhere, and its reference lists the public names."""

import importlib.util
import re
import shutil

import pytest
from support import ROOT, run_python

MODULES = ("ops", "errors", "torch", "jax", "accelerate", "transformers", "ray")
PAGES = sorted((ROOT / "docs").glob("*.md"))
TUTORIAL = ROOT / "docs" / "tutorial.md"  # its own test runs it, and checks what it prints
LOCAL_RAY = f"""
import os, sys
sys.path.append({str(ROOT / "tests/helpers")!r})
import local_ray
os.environ["RAY_ADDRESS"] = "local"
"""


def code_of(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text(), re.M | re.S))


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if code_of(page) and page != TUTORIAL],
    ids=lambda page: page.name,
)
def test_the_code_of_each_page_runs(tmp_path, page):
    for package in re.findall(
        r"^(?:from|import) (?:feedline\.(?=torch|jax))?(\w+)", code_of(page), re.M
    ):
        if importlib.util.find_spec(package) is None:
            pytest.skip(f"needs {package}")
    shutil.copytree(ROOT / "tests/data/tfds/numbers", tmp_path / "numbers")
    run_python(LOCAL_RAY * ("import ray" in code_of(page)) + code_of(page), cwd=tmp_path)


def test_the_readme_s_example_runs():
    assert run_python(code_of(ROOT / "README.md")) == "3 batches were left\n"


def test_the_tutorial_s_model_learns(tmp_path):
    pytest.importorskip("torch")
    printed = run_python(code_of(TUTORIAL), cwd=tmp_path)
    assert printed.startswith("9 batches of (20, 3, 32, 32)\n100% of the test images")


def test_the_quickstart_s_loss_falls():
    printed = run_python((ROOT / "examples" / "quickstart.py").read_text())
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", printed)]
    assert losses[-1] < losses[0] / 10
    assert "examples a second" in printed


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / (target or page.name)
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles
            ], target


@pytest.mark.parametrize(
    "name",
    ["feedline", *(f"feedline.{one}" for one in MODULES)],
)
def test_the_reference_lists_exactly_the_public_names(name):
    section = (
        (ROOT / "docs" / "reference.md").read_text().split(f"## `{name}`\n")[1].split("\n## ")[0]
    )
    assert sorted(re.findall(r"`(\w+)`", section)) == sorted(
        pytest.importorskip(name, exc_type=ImportError).__all__
    )
