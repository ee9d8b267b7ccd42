"""The commands that work on a job's output."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from crawlmill import storage
from crawlmill.errors import UserError
from crawlmill.terminal import printable

app = typer.Typer()

Folder = Annotated[str, typer.Argument(metavar="DIR", help="The output of `crawlmill curate`.")]


@contextmanager
def _in_words(folder: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        if storage.is_failed_access(error):
            raise UserError(storage.explain(error)) from None  # type: ignore[arg-type]
        if isinstance(error, OSError) or type(error).__module__.startswith("pyarrow"):
            raise UserError(f"a file is damaged; run: crawlmill verify {folder}") from None
        raise


@app.command()
def status(folder: Folder) -> None:
    """Show how far a job is, and what failed. This works from any machine that sees DIR."""
    from pipeline.cli.status import status

    print(status(folder))


@app.command()
def report(
    folder: Folder,
    compare: Annotated[
        str | None, typer.Option(metavar="DIR", help="Set another output beside this one.")
    ] = None,
    out: Annotated[str | None, typer.Option(help="By default, DIR/report.html.")] = None,
) -> None:
    """Write a corpus's report again."""
    from pipeline.output.report.render import load_result, write_report

    with _in_words(folder):
        result = load_result(storage.absolute(folder))
        other = load_result(storage.absolute(compare)) if compare else None
    path = storage.absolute(out) if out else f"{result.folder}/report.html"
    if not path.lower().endswith((".html", ".htm")):
        raise typer.BadParameter("name an .html file", param_hint="--out")
    with _in_words(folder):
        write_report(path, result, other)
    print(printable(path))


@app.command()
def explain(
    folder: Folder,
    page: Annotated[str, typer.Argument(metavar="URL_OR_ID")],
    inputs: Annotated[
        list[str] | None,
        typer.Option("--input", help="The job's input, for a text that work/ does not have."),
    ] = None,
) -> None:
    """Tell what each stage did to one page, and show its text if it was removed."""
    from pipeline.cli.explain import explain
    from pipeline.output.manifest import require_manifest

    out = storage.absolute(folder)
    with _in_words(folder):
        lines = list(explain(out, require_manifest(out), page, inputs or ()))
    print("\n".join(map(printable, lines)))


@app.command()
def verify(folder: Folder) -> None:
    """Check a corpus's files against its manifest. The exit status is 1 if they differ."""
    from pipeline.cli.verify import problems
    from pipeline.output.manifest import listed_files, require_manifest

    out = storage.absolute(folder)
    with _in_words(folder):
        found = list(problems(out, manifest := require_manifest(out)))
    if found:
        print("\n".join(map(printable, found)))
        raise typer.Exit(1)
    print(f"All {len(listed_files(manifest)):,} files match the manifest")


@app.command()
def takedown(
    folder: Folder,
    domain: Annotated[list[str] | None, typer.Option(help="With its subdomains.")] = None,
    url: Annotated[list[str] | None, typer.Option(help="Every capture of this page.")] = None,
    id: Annotated[list[str] | None, typer.Option(help="A document's id.")] = None,
    listing: Annotated[
        str | None, typer.Option("--list", metavar="FILE", help="A domain, URL or id a line.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what matches.")] = False,
) -> None:
    """Remove pages from a finished corpus, and from every file in its folder."""
    from pipeline.cli.takedown import takedown
    from pipeline.takedown.request import patterns

    wanted = patterns(domain or (), url or (), id or (), listing)
    with _in_words(folder):
        lines = list(takedown(storage.absolute(folder), wanted, dry_run))
    print("\n".join(map(printable, lines)))
