"""The manual's code runs. `scripts/build-site` checks its links."""

import importlib.util
import re
import shutil

import pytest
from PIL import Image
from support import ROOT, run_python

pytestmark = pytest.mark.slow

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


def test_the_readme_s_example_runs(tmp_path):
    pytest.importorskip("torch")
    for number in range(70):
        (folder := tmp_path / "photos" / str(number % 2)).mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (40, 30)).save(folder / f"{number}.jpg")
    report = "print(tuple(images.shape), state['epoch'])"
    assert run_python(code_of(ROOT / "README.md") + report, cwd=tmp_path) == "(32, 3, 224, 224) 1\n"


def test_the_tutorial_s_model_learns(tmp_path):
    pytest.importorskip("torch")
    printed = run_python(code_of(TUTORIAL), cwd=tmp_path)
    assert printed.startswith("9 batches of (20, 3, 32, 32)\n100% of the test images")


def test_the_quickstart_s_loss_falls():
    printed = run_python((ROOT / "examples" / "quickstart.py").read_text())
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", printed)]
    assert losses[-1] < losses[0] / 10
    assert "examples a second" in printed
