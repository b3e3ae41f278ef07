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
# How many statements agree with Spark, and how many Tarn refuses though Spark answers them.
# The manual gives these counts too.
QUERY_COUNTS = (107, 4)
EXAMPLE_COUNTS = (682, 362)
RANDOM_COUNTS = (1498, 31)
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
def verdict(spark_session, tmp_path_factory):
    """Gives the Judge of some work, which has found no difference. Each work runs only once."""
    session = spark_session.newSession()
    session.conf.set("spark.sql.session.timeZone", ZONE)
    assert session.conf.get("spark.sql.ansi.enabled") == "true"
    with tarn.connect(tmp_path_factory.mktemp("dialect"), dialect="spark") as db:
        db.sql(f"SET TimeZone = '{ZONE}'")

        @functools.cache
        def judged(work, *arguments):
            create_samples(session, db, seed=arguments[0] if arguments else 0)
            judge = Judge(functools.partial(ask_spark, session), db)
            work(judge, *arguments)
            print(judge.summary())
            return judge

        def checked(work, *arguments):
            judge = judged(work, *arguments)
            assert not judge.differences, "\n".join(judge.differences)
            return judge

        yield checked


def test_written_queries(verdict):
    judge = verdict(judge_queries)
    assert (len(judge.agreed), len(judge.refusals)) == QUERY_COUNTS, judge.refusals


def test_sparks_own_examples(verdict):
    judge = verdict(judge_examples)
    assert (len(judge.agreed), len(judge.refusals)) == EXAMPLE_COUNTS, judge.summary()


def test_random_expressions(verdict):
    judge = verdict(judge_random, 1, 4)
    assert (len(judge.agreed), len(judge.refusals)) == RANDOM_COUNTS, judge.summary()


@pytest.mark.soak
@pytest.mark.parametrize("seed", [2, 3])
def test_more_random_expressions(verdict, seed):
    assert verdict(judge_random, seed, 20).agreed


def test_spark_has_agreed_with_every_function(verdict):
    judges = [verdict(judge_queries), verdict(judge_examples), verdict(judge_random, 1, 4)]
    text = " ".join(sql for judge in judges for sql in judge.agreed).lower()
    listed = {name for name, _ in judges[0].db.sql("SHOW SPARK FUNCTIONS")}
    assert listed - set(re.findall(r"(\w+) ?\(", text)) == set()
