-- Statements whose outcome must be Spark's. They read the table `samples` of spark_expressions.py.

-- Literals and lexical rules
SELECT "paid", 'a' "b" 'c', 'it\'s', 'it''s', "say ""hi""", r'\d', '\d', '\u00e9\101\t\%', '\uD83D\uDE00';
SELECT 1Y, 2S, 3L, 1.5F, 2D, 1E3, 1.50BD, 1E2BD, .5, 5., 0.05, 00.100, -2147483648, 2147483648, 9223372036854775808;
SELECT 128Y;
SELECT X'1', DATE '2024-1-2', TIMESTAMP '2024-01-02 03:04:05 Asia/Tokyo', TIMESTAMP_NTZ '2024-01-02', NULL;
SELECT DATE '2023-02-29';
SELECT /*+ REPARTITION(1) */ 1 /* a /* nested */ comment */ AS `a``b`;
SELECT INTERVAL 1 WEEK, INTERVAL -'-1' DAY, INTERVAL '10:30' HOUR TO MINUTE, INTERVAL 1 YEAR 2 MONTHS;
SELECT 1 + 2 * 3 - 4 / 5, 1 | 2 ^ 3 & 4, 1 << 2 + 1, 'a' || 1 + 1 = 'x' IS NULL;
SELECT 1 | 2 ^ 3 & 4, 1 << 2 + 1, -8 >> 1, -8 >>> 1, 7 DIV 2 * 2, NOT 1 = 2, ! true, - -1, 2--1
;
SELECT id AS order, n AS group, i AS from, s AS end, 1 AS table FROM samples;
SELECT CAST(array(array(1)) AS ARRAY<ARRAY<LONG>>), '1'::SHORT, CAST(1.5 AS DEC), CAST('1' AS VARCHAR(3)), 1::BYTE, 1::REAL;

-- Cases that random expressions found
SELECT typeof(1.0 / 3), typeof(1.0 / 3L), typeof(pmod(2S, 1.5)), typeof(1Y * 1.5), typeof(1.0 / CAST(3 AS INT));
SELECT array_insert(array(1), -4, 2), from_utc_timestamp(TIMESTAMP '1850-01-01', 'EST');
SELECT TIMESTAMP '2024-01-01' - TIMESTAMP_NTZ '2024-03-10 02:30:00';
SELECT array_prepend(array(1), 1.5F);
SELECT -(1234567890123456789012345678901234567.8);

-- Sorting
SELECT id, n FROM samples ORDER BY n, id;
SELECT id, d FROM samples ORDER BY d DESC, id;
SELECT id, s FROM samples ORDER BY 2 NULLS LAST, 1 DESC;
SELECT id, a FROM samples ORDER BY a, id;
SELECT id, st AS k FROM samples ORDER BY k DESC, id;
SELECT id FROM samples ORDER BY st, id LIMIT 7 OFFSET 2;
SELECT id, -n AS n FROM samples ORDER BY n + 1, id;
SELECT n, -sum(id) AS id FROM samples GROUP BY n ORDER BY id + 0, n;
SELECT n, y FROM samples ORDER BY ALL;
SELECT DISTINCT n FROM samples ORDER BY n DESC;
SELECT * FROM (SELECT a, id FROM samples) ORDER BY a, id;
SELECT a, id FROM samples UNION ALL SELECT array(NULL, 1), 100 ORDER BY a, id;
SELECT m FROM samples ORDER BY m;

-- Set operations and inline tables
SELECT n FROM samples UNION SELECT l FROM samples;
SELECT n FROM samples UNION ALL SELECT f FROM samples;
SELECT l FROM samples UNION ALL SELECT p FROM samples;
SELECT g FROM samples WHERE g < 100 UNION ALL SELECT w FROM samples;
SELECT y FROM samples EXCEPT ALL SELECT n FROM samples;
SELECT n FROM samples MINUS SELECT y FROM samples INTERSECT SELECT h FROM samples;
(SELECT id FROM samples ORDER BY id LIMIT 2) UNION ALL (SELECT id FROM samples ORDER BY id DESC LIMIT 2);
SELECT true UNION SELECT 1;
SELECT NULL UNION ALL SELECT 'a';
VALUES (1Y, 1.5F, 1), (2, 2, 2.50);
SELECT * FROM VALUES 1, 2, NULL;
SELECT col2 FROM VALUES (1, 'a'), (2, 'b') WHERE col1 > 1;
SELECT * FROM range(3);
SELECT r.id FROM range(1, 10, 4) r;
WITH c(k) AS (SELECT n FROM samples), e AS (SELECT k + 1 AS k FROM c) SELECT * FROM e UNION SELECT * FROM c;
WITH RECURSIVE c(k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM c WHERE k < 4) SELECT * FROM c;

-- Joins and subqueries
SELECT id FROM samples t LEFT SEMI JOIN samples z ON t.n = z.y;
SELECT id FROM samples t LEFT ANTI JOIN samples z ON t.n <=> z.y;
SELECT id FROM samples ANTI JOIN (SELECT y AS n FROM samples) USING (n);
SELECT * FROM (SELECT id, n FROM samples) JOIN (SELECT y AS z, y AS n FROM samples) USING (n);
SELECT * FROM (SELECT id, n FROM samples) FULL OUTER JOIN (SELECT h AS z, h AS n FROM samples) USING (n);
SELECT t.id, z.id FROM samples t JOIN samples z ON t.a = z.a AND t.id < z.id;
SELECT * FROM range(2) x, range(2) z RIGHT JOIN range(3) v ON z.id = v.id;
SELECT * FROM range(2) x LEFT JOIN range(2) z;
SELECT id, n IN (SELECT y FROM samples), n NOT IN (SELECT h FROM samples WHERE h IS NOT NULL) FROM samples;
SELECT id FROM samples t WHERE EXISTS (SELECT 1 FROM samples z WHERE z.y = t.n) AND p > (SELECT avg(p) / 1000 FROM samples);
SELECT id, (SELECT max(z.id) FROM samples z WHERE z.n = t.n), nullif((SELECT 1), 1) FROM samples t;
SELECT id, NOT (n IN (SELECT y FROM samples) OR b), (n NOT IN (SELECT y FROM samples)) IS NULL FROM samples;
SELECT id FROM samples WHERE NOT (n IN (SELECT y FROM samples WHERE y > 0) AND b) OR n NOT IN (SELECT h FROM samples);
SELECT * FROM VALUES (1, 2, 3) t(u, k, j) JOIN VALUES (4, 2) z(v, k) USING (k) LEFT JOIN VALUES (5, 3) r(e, j) USING (j);
SELECT z.*, r.*, t.* FROM VALUES (1, 2) t(u, k) FULL JOIN VALUES (4, 2) z(v, k) USING (k) JOIN VALUES (5, 2) r(e, k) ON true;
SELECT r.*, e FROM VALUES (1, 2, 3) t(u, k, j) JOIN VALUES (4, 2) z(v, k) USING (k) JOIN VALUES (5, 3) r(e, j) USING (j);
SELECT t.*, z.*, * FROM VALUES (1, 2, 3) t(u, k, j) JOIN VALUES (3, 4, 2) z(j, v, k) USING (j, k);
SELECT *, z.* FROM VALUES (1, 2) t(u, k) RIGHT JOIN VALUES (4, 3L) z(v, k) USING (k) ORDER BY k;
SELECT * FROM (SELECT 1 AS k) JOIN (SELECT 1 AS k) USING (k);
SELECT (SELECT id FROM samples);
SELECT * EXCEPT (col2), struct(*), hash(*), concat_ws('-', *) FROM VALUES (1, 'a', 2.5);
SELECT st.*, st.u + 1 AS next, next * 2 FROM samples;
SELECT id FROM samples WHERE n;

-- Generators
SELECT id, explode(a) FROM samples;
SELECT id, explode_outer(m) FROM samples;
SELECT id, posexplode(at) AS (k, e) FROM samples;
SELECT id, explode(a) AS e FROM samples ORDER BY e, id;
SELECT posexplode_outer(a), id FROM samples;
SELECT inline(array(st, st)), id FROM samples;
SELECT id, inline_outer(filter(array(st), e -> e.u > 0)) FROM samples;
SELECT explode(array(st)) FROM samples;
SELECT explode(collect_set(y)) FROM samples;
SELECT id, e, k, v FROM samples LATERAL VIEW explode(a) x AS e LATERAL VIEW OUTER explode(m) z AS k, v;
SELECT id, x.* FROM samples LATERAL VIEW posexplode(at) x WHERE pos > 0;
SELECT id, x.* FROM samples LATERAL VIEW json_tuple(js, 'a', 'b') x AS first, second;
SELECT id, x.* FROM samples, LATERAL explode(a) x;
SELECT id, stack(2, n, s, i) FROM samples;
SELECT explode(a) AS (k, v) FROM samples;
SELECT id, pos, key, to_json(value) FROM samples, LATERAL variant_explode(try_parse_json(js));
SELECT id, key FROM samples, LATERAL variant_explode_outer(try_parse_json(js));

-- Aggregates
SELECT sum(y), sum(i), sum(p), sum(q), avg(y), avg(i), avg(p), avg(q), mean(n), try_sum(n), try_avg(q) FROM samples;
SELECT n, sum(p), avg(p), avg(q), count(*), count(s), count(DISTINCT b), count(b, s), count(DISTINCT b, y) FROM samples GROUP BY n;
SELECT avg(w), sum(w), sum(DISTINCT p), avg(DISTINCT n) FROM samples WHERE abs(w) < 1000;
SELECT sum(g) FROM (SELECT g FROM samples WHERE g > 0 UNION ALL SELECT g FROM samples WHERE g > 0);
SELECT sum(l) FROM samples WHERE l > 0;
SELECT try_sum(l) FROM samples WHERE l > 0;
SELECT sum(n), avg(p), count(*), min(s), collect_list(n), median(n), count_if(b), bool_and(b), listagg(s) FROM samples WHERE id < 0;
SELECT sum('1.5'), avg(NULL), sum(1.5F), count(NULL), max(NULL);
SELECT b, min(d), max(d), min(s), max(s), min(a), max(a), min(st), max(st), max(ts), min(x), max(b) FROM samples WHERE d <> 0 GROUP BY b;
SELECT y, max_by(s, id), min_by(a, id), max_by(id, struct(n, id)), min_by(id, struct(n, id)) FROM samples GROUP BY 1;
SELECT y, sort_array(collect_list(n)), sort_array(collect_set(s)), sort_array(array_agg(DISTINCT a)) FROM samples GROUP BY y;
SELECT y, count_if(n > 1), every(b), some(b), any(b), bool_or(b), bit_and(n), bit_or(h), bit_xor(l) FROM samples GROUP BY ALL;
SELECT y, sum(n) FILTER (WHERE b), avg(p) FILTER (WHERE NOT b), size(collect_list(s) FILTER (WHERE b)) FROM samples GROUP BY y;
SELECT b, stddev(n), std(n), stddev_pop(p), variance(n), var_pop(n), covar_pop(n, id), covar_samp(n, id), corr(n, id) FROM samples GROUP BY b;
SELECT stddev_samp(1), var_samp(1), corr(1, 1), covar_samp(1, 1), stddev_pop(1);
SELECT corr(id, 1) FROM samples;
SELECT b, median(p), percentile(i, 0.37), percentile(n, array(0, 0.9, 1)) FROM samples GROUP BY b;
SELECT b, listagg(s, '|') WITHIN GROUP (ORDER BY id), string_agg(n) WITHIN GROUP (ORDER BY n DESC) FROM samples GROUP BY b;
SELECT first(col1), last(col1), first(col1, true), last_value(col1) IGNORE NULLS, any_value(col1, true), mode(col1) FROM VALUES NULL, 1, 2, 2, NULL;
SELECT n % 2 AS k, upper(s), count(*) AS c FROM samples GROUP BY k, upper(s) HAVING c > 0 AND max(id) > 5;
SELECT d, f, count(*) FROM samples WHERE d <> 0 GROUP BY d, f;
SELECT b, y, grouping(b), grouping_id(b, y), sum(n) FROM samples GROUP BY ROLLUP(b, y);
SELECT b, y, count(*) FROM samples GROUP BY b, y WITH CUBE;
SELECT b, y, h, avg(p) FROM samples GROUP BY h, GROUPING SETS ((b, y), b, ());
SELECT count(*) FROM samples HAVING count(*) > 1;
SELECT id, count(*) FROM samples;

-- Windows
SELECT id, row_number() OVER w, rank() OVER v, dense_rank() OVER v, percent_rank() OVER v, cume_dist() OVER v, ntile(3) OVER w FROM samples WINDOW w AS (ORDER BY n DESC, id), v AS (PARTITION BY b ORDER BY n);
SELECT id, lag(s) OVER w, lead(p, 2, 0) OVER w, lag(n, -1, 2.7) OVER w, lag(n) IGNORE NULLS OVER w, nth_value(s, 2) OVER w FROM samples WINDOW w AS (PARTITION BY b ORDER BY id);
SELECT id, sum(p) OVER (ORDER BY n), avg(p) OVER (PARTITION BY y), count(*) OVER (), max(st) OVER (PARTITION BY b) FROM samples;
SELECT id, sum(n) OVER (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING), count(*) OVER (ORDER BY n RANGE 2 PRECEDING) FROM samples;
SELECT id, count(*) OVER (ORDER BY ts RANGE BETWEEN INTERVAL 1 DAY PRECEDING AND CURRENT ROW), count(*) OVER (ORDER BY dt RANGE 10 PRECEDING) FROM samples;
SELECT id, first(s, true) OVER w, last(s) OVER w, last_value(n) IGNORE NULLS OVER w, first_value(n) OVER w, collect_list(n) OVER w FROM samples WINDOW w AS (ORDER BY id);
SELECT id, rank() OVER (ORDER BY st), sort_array(collect_set(y) OVER (PARTITION BY a)) FROM samples;
SELECT y, sum(sum(p)) OVER (ORDER BY y), rank() OVER (ORDER BY count(*) DESC) FROM samples GROUP BY y;
SELECT row_number() OVER nowhere FROM samples;

-- Functions whose values vary
SELECT typeof(now()), current_timestamp = now(), typeof(localtimestamp()), current_date = curdate(), current_date() <= date(current_timestamp()), unix_timestamp() > 0;
SELECT rand() < 1, typeof(random()), length(uuid()), current_timezone(), pi(), e(), timediff(DAY, DATE '2024-01-01', DATE '2024-01-03');
SELECT CASE WHEN id < 0 THEN raise_error('never') ELSE id END, if(n = 0, 0, 1 / n) FROM samples;
SELECT raise_error('always');
SELECT id, try_parse_json(js):b[2].c::string, try_parse_json(js):['a']::string FROM samples;
