"""python -m tests.fuzz TARGET FOLDER [libFuzzer's options]. `make fuzz` runs each target.

FOLDER/corpus keeps the inputs that reach new code. Beside it goes an input for each way to fail.
"""

import os
import sys
import traceback
from pathlib import Path

import atheris

OURS = ["pipeline.inputs", "transforms", "tests.fuzz.targets"]


def main(name, folder, *options):
    with atheris.instrument_imports(include=OURS, enable_loader_override=False):
        from tests.fuzz.targets import TARGETS
    from tests.fuzz.seeds import seeds

    (corpus := Path(folder, "corpus")).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds(name)):
        (corpus / f"seed-{number}").write_bytes(seed)

    def attempt(data):
        """One fault must not hide the next, so an exception is kept and the search goes on."""
        try:
            TARGETS[name](data)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            fault = f"crash-{type(error).__name__}-{Path(place.filename).stem}-{place.lineno}"
            if not (path := Path(folder, fault)).exists() or len(data) < path.stat().st_size:
                path.write_bytes(data)

    limits = ["-timeout=20", "-max_len=4096", "-rss_limit_mb=4096", "-print_final_stats=1"]
    arguments = [name, str(corpus), f"-artifact_prefix={folder}{os.sep}", *limits, *options]
    atheris.Setup(arguments, attempt)
    atheris.Fuzz()


main(*sys.argv[1:])
