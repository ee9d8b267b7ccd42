"""`python -m classifiers.building`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from classifiers.building import language, panel
from classifiers.files import SHIPPED
from classifiers.languages import language_code


class Name(StrEnum):
    PANEL = "panel"
    LANGUAGE = "language"


def main(
    data: Annotated[Path, Argument(exists=True, help="The project's test data.")],
    manuals: Annotated[list[Path], Argument(exists=True, help="Unpacked Debian packages.")],
    out: Annotated[Path, Option(help="The folder to write to.")] = SHIPPED,
    only: Annotated[Name | None, Option(help="Build this alone. Lines go with the panel.")] = None,
    without: Annotated[str, Option(help="Languages whose labels the panel must not see.")] = "",
) -> None:
    """Rebuild the shipped models. Their cards name the data and the manuals."""
    out.mkdir(parents=True, exist_ok=True)
    if only != Name.LANGUAGE:
        left_out = {language_code(code) for code in without.split(",") if code}
        panel.build(data, manuals, out, left_out)
    if only != Name.PANEL:
        language.build(data, manuals, out / "language.ftz")


if __name__ == "__main__":
    typer.run(main)
