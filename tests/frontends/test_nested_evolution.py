"""Tests random changes to nested columns, by checking queries of their fields against a model.

TARN_SEEDS says how many histories to try.
"""

import itertools
import os
import random
from dataclasses import dataclass, field

import pytest
import tarn

FORMATS = {
    "iceberg": "USING iceberg",
    "delta": """USING delta TBLPROPERTIES ('delta.columnMapping.mode' = 'name',
                                          'delta.enableTypeWidening' = 'true')""",
}
NAMES = "abcdef"


@dataclass(eq=False)
class Field:
    """A column or nested field of the model.

    A struct's value is a dict keyed by Field, so it survives renames. A map's keys are 0, 1, ...
    """

    name: str
    kind: str
    parts: list["Field"] = field(default_factory=list)
    default: int | None = None

    def type(self):
        if self.kind == "STRUCT":
            return f"STRUCT<{', '.join(f'{part.name}: {part.type()}' for part in self.parts)}>"
        if self.parts:
            return f"{self.kind}<{'INT, ' * (self.kind == 'MAP')}{self.parts[0].type()}>"
        return self.kind

    def literal(self, value):
        if value is None or not self.parts:
            return "NULL" if value is None else str(value)
        if self.kind == "STRUCT":
            return "{" + ", ".join(f"{p.name}: {p.literal(value[p])}" for p in self.parts) + "}"
        items = [self.parts[0].literal(item) for item in value]
        if self.kind == "ARRAY":
            return f"[{', '.join(items)}]"
        return "MAP {" + ", ".join(f"{key}: {item}" for key, item in enumerate(items)) + "}"

    def read(self, value):
        """What a query gives for a value that was written earlier."""
        if value is None or not self.parts:
            return value
        if self.kind == "STRUCT":
            return {part.name: part.read(value.get(part, part.default)) for part in self.parts}
        items = [self.parts[0].read(item) for item in value]
        return items if self.kind == "ARRAY" else dict(enumerate(items))


def paths(parent, above=()):
    for part in parent.parts:
        yield (*above, part)
        yield from paths(part, (*above, part))


def expression(path):
    text = path[0].name
    for parent, part in itertools.pairwise(path):
        text = f"({text})" + {"ARRAY": "[1]", "MAP": "[0]"}.get(parent.kind, f".{part.name}")
    return text


def value_at(path, row):
    value = row[path[0].name]
    for parent, part in itertools.pairwise(path):
        value = value[part.name if parent.kind == "STRUCT" else 0] if value else None
    return value


class History:
    def __init__(self, lake, table_format, seed):
        self.lake, self.random, self.rows = lake, random.Random(seed), []
        self.has_defaults = table_format == "iceberg"
        self.root = Field("", "STRUCT", [self.field("p", 3, "STRUCT"), self.field("q", 3)])
        columns = ", ".join(f"{column.name} {column.type()}" for column in self.root.parts)
        self.run(f"CREATE TABLE t (id INT, {columns}) {FORMATS[table_format]}")
        self.insert()

    def run(self, sql):
        print(f"{sql};")
        self.lake.sql(sql)

    def field(self, name, depth, kind=None):
        kind = kind or self.random.choice(["INT", *["INT", "STRUCT", "ARRAY", "MAP"] * (depth > 0)])
        names = {"INT": [], "ARRAY": ["element"], "MAP": ["value"]}.get(kind)
        if names is None:
            names = self.random.sample(NAMES, self.random.randint(1, 2))
        return Field(name, kind, [self.field(part, depth - 1) for part in names])

    def value(self, of):
        if self.random.random() < 0.25:
            return None
        if of.kind == "STRUCT":
            return {part: self.value(part) for part in of.parts}
        number = self.random.randrange(3)
        return [self.value(of.parts[0]) for _ in range(number)] if of.parts else number

    def insert(self):
        new = [{column: self.value(column) for column in self.root.parts} for _ in range(5)]
        rows = [
            f"({number}, {', '.join(column.literal(value) for column, value in row.items())})"
            for number, row in enumerate(new, len(self.rows))
        ]
        self.run(f"INSERT INTO t VALUES {', '.join(rows)}")
        self.rows += new

    def rewrite(self):
        self.run(self.random.choice(["OPTIMIZE t", "UPDATE t SET id = id WHERE id % 2 = 0"]))

    def alter(self):
        path = self.random.choice([path for path in paths(self.root) if path[-1].kind == "STRUCT"])
        parts, prefix = path[-1].parts, ".".join(part.name for part in path)
        old = self.random.choice(parts)
        free = [name for name in NAMES if all(part.name != name for part in parts)]
        choice = self.random.random()
        if choice < 0.35 and free:
            new = self.field(self.random.choice(free), self.random.choice([0, 0, 1, 2]))
            if self.has_defaults and not new.parts and self.random.random() < 0.5:
                new.default = 9
            default = f"DEFAULT {new.default}" if new.default else ""
            self.run(f"ALTER TABLE t ADD COLUMN {prefix}.{new.name} {new.type()} {default}")
            parts.append(new)
        elif choice < 0.7 and len(parts) > 1:
            self.run(f"ALTER TABLE t DROP COLUMN {prefix}.{old.name}")
            parts.remove(old)
        elif choice < 0.8 and free:
            self.run(f"ALTER TABLE t RENAME COLUMN {prefix}.{old.name} TO {free[0]}")
            old.name = free[0]
        elif choice < 0.9 and old.kind == "INT":
            self.run(f"ALTER TABLE t ALTER COLUMN {prefix}.{old.name} TYPE BIGINT")
            old.kind = "BIGINT"
        else:
            self.run(f"ALTER TABLE t ALTER COLUMN {prefix}.{old.name} FIRST")
            parts.insert(0, parts.pop(parts.index(old)))

    def check(self):
        *shown, tested = self.random.choices(list(paths(self.root)), k=self.random.randint(2, 3))
        tests = {"IS NULL": lambda v: v is None, "IS NOT NULL": lambda v: v is not None}
        if not tested[-1].parts:
            tests |= {"= 9": lambda v: v == 9, "> 0": lambda v: v is not None and v > 0}
        test = self.random.choice(list(tests))
        sql = f"""SELECT id, {", ".join(map(expression, shown))} FROM t
                  WHERE {expression(tested)} {test} ORDER BY id"""
        assert list(self.lake.sql(sql)) == [
            (number, *(value_at(path, row) for path in shown))
            for number, row in enumerate(map(self.root.read, self.rows))
            if tests[test](value_at(tested, row))
        ], sql


@pytest.mark.parametrize("seed", range(int(os.environ.get("TARN_SEEDS", "10"))))
@pytest.mark.parametrize("table_format", FORMATS)
def test_every_part_reads_as_the_model_has_it(tmp_path, table_format, seed):
    with tarn.connect(tmp_path / "warehouse") as lake:
        history = History(lake, table_format, seed)
        steps = [history.alter, history.insert, history.rewrite]
        for step in history.random.choices(steps, [16, 3, 1], k=14):
            step()
            for _ in range(3):
                history.check()
