"""The documents of the variant benchmarks: JSON of about 140 bytes, as text in a Parquet file."""

from dataclasses import dataclass
from pathlib import Path

import duckdb

from bench.harness import check
from bench.orders import literal, write_parquet

_AGE = "(18 + hash(i, 'age') % 70)::BIGINT"

# One document in four has an extra key, so that no engine can rely on a single structure.
_DOCUMENT = f"""'{{"id":' || i
    || ',"kind":"' || ['view', 'click', 'order', 'return'][(hash(i, 'kind') % 4)::INT + 1]
    || CASE WHEN hash(i, 'coupon') % 4 = 0 THEN '","coupon":"' || md5(i::VARCHAR)[:6] ELSE '' END
    || '","user":{{"name":"user' || hash(i, 'name') % 100000 || '","age":' || {_AGE}
    || ',"city":"city ' || hash(i, 'city') % 5000
    || '"}},"price":' || (hash(i, 'price') % 100000)::DECIMAL(8, 0) * 0.01
    || ',"tags":["a' || hash(i, 'tag') % 50 || '","b"],"paid":' || (i % 3 = 0) || '}}'"""


@dataclass(frozen=True)
class Documents:
    """A generated file of `count` documents in `folder`."""

    folder: Path
    count: int

    @property
    def source(self) -> Path:
        """The file with the JSON text as `doc`, and the summed field as the plain column `age`."""
        return self.folder / "documents.parquet"

    def generate(self) -> None:
        query = f"SELECT {_DOCUMENT} AS doc, {_AGE} AS age FROM range({self.count}) r(i)"
        write_parquet(query, self.source)

    def check(self, side: str, total: object) -> None:
        expected = duckdb.sql(f"SELECT sum(age) FROM {literal(self.source)}").fetchall()[0][0]
        check(side, str(total), str(expected))
