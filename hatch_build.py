"""Compiles the `.pyx` files when the package is built or installed.

`CRAWLMILL_CFLAGS` adds compiler flags that override ours, as `make asan` and `make fuzz` need.
"""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from Cython.Build import cythonize
from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from setuptools import Distribution, Extension
from setuptools.errors import CCompilerError

# A fused multiply-add rounds differently, and not every processor has one.
FLAGS = ["-O3", "-g0", "-ffp-contract=off"]
DIRECTIVES = {"language_level": 3, "cdivision": True, "auto_pickle": False}
NEEDS = "a C compiler and Python's headers; on Debian or Ubuntu: apt-get install gcc python3-dev"


class Compile(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        built = _compile(Path(self._scratch.name))
        build_data.update(pure_python=False, infer_tag=True)
        for module in built.rglob("*.so"):
            place = module.relative_to(built)
            if version == "editable":
                place.unlink(missing_ok=True)  # a running process may have it mapped
                shutil.copy(module, place)
            else:
                build_data["force_include"][str(module)] = str(place)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()


def _compile(scratch: Path) -> Path:
    """Returns the folder that holds the modules. The project's is the current one."""
    extensions = [
        Extension(
            ".".join(source.with_suffix("").parts),
            [str(source)],
            include_dirs=["transforms/text"],
            extra_compile_args=[*FLAGS, *os.environ.get("CRAWLMILL_CFLAGS", "").split()],
        )
        for package in ("classifiers", "transforms")
        for source in sorted(Path(package).rglob("*.pyx"))
    ]
    modules = cythonize(extensions, build_dir=str(scratch), compiler_directives=DIRECTIVES)
    build = Distribution({"ext_modules": modules, "packages": []}).get_command_obj("build_ext")
    build.build_temp, build.build_lib = str(scratch / "objects"), str(scratch / "modules")
    build.parallel = os.cpu_count()
    build.ensure_finalized()
    try:
        build.run()
    except CCompilerError as error:
        raise SystemExit(f"{error}\nInstalling crawlmill needs {NEEDS}") from None
    return Path(build.build_lib)
