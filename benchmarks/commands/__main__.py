"""Single rows of the case `commands`: python -m benchmarks.commands [ROW...]"""

from pathlib import Path
from typing import Annotated

import typer

from benchmarks.commands.rows import ROWS
from benchmarks.commands.table import commands
from benchmarks.workbench import Workbench


def main(
    rows: Annotated[list[str] | None, typer.Argument(help=f"Any of {', '.join(ROWS)}.")] = None,
    data: Annotated[Path, typer.Option(exists=True)] = Path("../shared/data"),
    folder: Path = Path("build/bench"),
) -> None:
    if unknown := set(rows or ()) - set(ROWS):
        raise typer.BadParameter(f"no row {unknown.pop()!r}; there are {', '.join(ROWS)}")
    for line in commands(Workbench(data, folder), rows or ()):
        print(line, flush=True)


typer.run(main)
