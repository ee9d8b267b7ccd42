"""Keeping the rows for which a condition on the columns holds."""

from functools import cache
from typing import Any

import pyarrow as pa
from pydantic import Field

from crawlmill.errors import UserError
from transforms.stage import Removal, RowFilter

_NOT_SELECTED = Removal("not_selected")


@cache
def _database() -> Any:
    """It can reach no file, network or extension."""
    import duckdb

    database = duckdb.connect(config={"enable_external_access": False, "threads": 1})
    return database.execute("set TimeZone = 'UTC'; set lock_configuration = true")


class Select(RowFilter):
    """Keeps the rows for which a condition is true. It runs last, and sees every column."""

    where: str | None = Field(
        None, description="A condition in DuckDB's SQL, such as `quality_score > 0.8`."
    )

    @property
    def runs(self) -> bool:
        return self.enabled and bool(self.where)

    def check_rows(self, rows: pa.Table) -> list[Removal | None]:
        """A row on which the condition fails, as a cast may, counts as false."""
        import duckdb

        try:
            condition = duckdb.SQLExpression(f"try({self.where}\n)")
            [values] = _database().from_arrow(rows).select(condition).to_arrow_table().columns
        except (duckdb.Error, ValueError) as error:
            cause = " ".join(str(error).partition("\nLINE")[0].split())
            raise UserError(f"select.where: {cause}") from None
        if values.type != pa.bool_() or len(values) != len(rows):
            raise UserError(f"select.where must be true or false for each row, not {values.type}")
        return [None if value else _NOT_SELECTED for value in values.to_pylist()]
