"""The package as users build it. The other tests run on the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def build(out, *options, **environment):
    command = [sys.executable, "-m", "uv", "build", "--python", sys.executable, "--out-dir", out]
    return subprocess.run(
        [*command, *options, ROOT], env=os.environ | environment, capture_output=True, text=True
    )


def test_the_wheel_from_the_source_archive_extracts_a_page(tmp_path):
    built = build(tmp_path)
    assert built.returncode == 0, built.stderr
    [wheel] = tmp_path.glob("*.whl")
    assert "none-any" not in wheel.name
    zipfile.ZipFile(wheel).extractall(site := tmp_path / "site")
    sources = [f for name in ("classifiers", "transforms") for f in (ROOT / name).rglob("*.pyx")]
    assert len(list(site.rglob("*.so"))) == len(sources)
    program = (
        "from transforms import extract; from pipeline.engine.code import whole_code;"
        "print(extract.__file__, extract.Extract().content('<p>Text').text, whole_code())"
    )
    ours, theirs = (
        subprocess.check_output([sys.executable, "-c", program], cwd=folder, text=True).split()
        for folder in (site, ROOT)
    )
    assert ours == [str(site / "transforms/extract.py"), "Text", theirs[-1]]


def test_a_missing_compiler_is_named(tmp_path):
    built = build(tmp_path, "--wheel", CC="no-such-compiler")
    assert built.returncode != 0
    assert "Installing crawlmill needs a C compiler" in built.stderr
