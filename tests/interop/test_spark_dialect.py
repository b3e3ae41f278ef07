"""Has a live Spark judge the Spark dialect: Tarn gives Spark's values and types, or an error."""

import functools
import random
import re
from pathlib import Path

import pyarrow as pa
import pytest
import tarn
from spark_expressions import EVERY_TEMPLATE, fill, samples_query
from spark_judge import Judge, ask_spark

# It has gaps and overlaps in its local time.
ZONE = "America/New_York"
ROWS = 36
QUERIES = Path(__file__).with_name("spark_queries.sql")
# The examples of these functions have no one answer. spark_queries.sql tries them in other ways.
VARIES = re.compile(
    r"\b(rand|random|uuid|now|curdate|current_date|current_timestamp|localtimestamp"
    r"|collect_set|mode)\b|unix_timestamp\(\)"
)


def create_samples(session, db, seed):
    query = samples_query(random.Random(seed), ROWS)
    session.sql(query).createOrReplaceTempView("samples")
    db.register("samples", pa.table(db.sql(query)))


def judge_queries(judge):
    for sql in re.sub(r"(?m)^--.*\n", "", QUERIES.read_text()).split(";\n")[:-1]:
        judge.statement(sql.strip())


def judge_examples(judge):
    for [name] in judge.spark("SHOW SYSTEM FUNCTIONS").rows:
        lines = judge.spark(f"DESCRIBE FUNCTION EXTENDED `{name}`").rows
        text = "\n".join(line for [line] in lines)
        # An example that changes a setting would be judged without it.
        for sql in re.findall(r"(?s)> (SELECT .*?);\n", text.split("> SET ")[0]):
            if not VARIES.search(sql):
                judge.statement(sql)


def judge_random(judge, seed, rounds):
    chooser = random.Random(seed)
    for template in EVERY_TEMPLATE * rounds:
        judge.expression(fill(chooser, template), sorted(chooser.sample(range(ROWS), 4)))


@pytest.fixture(scope="module")
def new_judge(spark_session, tmp_path_factory):
    session = spark_session.newSession()
    session.conf.set("spark.sql.session.timeZone", ZONE)
    assert session.conf.get("spark.sql.ansi.enabled") == "true"
    # Spark logs each failed query at length.
    session.sparkContext.setLogLevel("OFF")
    with tarn.connect(tmp_path_factory.mktemp("dialect"), dialect="spark") as db:
        db.sql(f"SET TimeZone = '{ZONE}'")

        @functools.cache
        def judged(work, seed=0, **options):
            create_samples(session, db, seed)
            judge = Judge(functools.partial(ask_spark, session), db)
            work(judge, *([seed] if options else []), **options)
            print(judge.summary())
            assert not judge.differences, "\n".join(judge.differences)
            return judge

        yield judged
    session.sparkContext.setLogLevel("ERROR")
