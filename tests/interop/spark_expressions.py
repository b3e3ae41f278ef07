"""Makes random expressions of Spark's, over a table of nulls and edge values."""

import re


def values(kind, text):
    return kind, [value.strip() for value in re.split(r" ¦ |\n", text.strip())]


# Each column's type, and the literals from which its values and constant arguments are drawn.
COLUMNS = {
    "b": values("BOOLEAN", "true ¦ false"),
    "y": values("TINYINT", "0Y ¦ 1Y ¦ -1Y ¦ 7Y ¦ 127Y ¦ -128Y"),
    "h": values("SMALLINT", "0S ¦ 2S ¦ -3S ¦ 250S ¦ 32767S ¦ -32768S"),
    "n": values("INT", "0 ¦ 1 ¦ 1 ¦ 2 ¦ 2 ¦ 3 ¦ 5 ¦ 12 ¦ 30 ¦ -1 ¦ -2 ¦ -7"),
    "i": values("INT", "0 ¦ -1 ¦ 10 ¦ 25 ¦ -35 ¦ 2024 ¦ 65536 ¦ 2147483647 ¦ -2147483648"),
    "l": values(
        "BIGINT",
        """0L ¦ 3L ¦ -1L ¦ 1700000000L ¦ 4294967296L ¦ 9007199254740993L ¦ -86401L
        9223372036854775807L ¦ -9223372036854775808L""",
    ),
    "f": values("FLOAT", "0F ¦ 0.1F ¦ -2.5F ¦ 1.5F ¦ 1.25E-5F ¦ 3.4E38F ¦ float('NaN')"),
    "d": values(
        "DOUBLE",
        """0D ¦ -0.0D ¦ 1D ¦ 0.5D ¦ 2.5D ¦ -2.7D ¦ 0.1D ¦ 1.005D ¦ 1234567.891D ¦ 1E7 ¦ 1E-4
        4.9E-324
        2147483647.5D ¦ 1.7976931348623157E308 ¦ double('NaN') ¦ double('inf') ¦ double('-inf')""",
    ),
    "p": values("DECIMAL(7, 2)", "0.00 ¦ 0.05 ¦ 2.50 ¦ -3.50 ¦ 19.99 ¦ 1.00 ¦ 99999.99 ¦ -0.45"),
    "q": values("DECIMAL(18, 4)", "0.0 ¦ 1.2345 ¦ -7.0005 ¦ 3.0 ¦ 99999999999999.9999 ¦ 0.0001"),
    "w": values(
        "DECIMAL(38, 18)",
        """0.000000000000000001 ¦ 1.5 ¦ -2.333333333333333333 ¦ 123456789.987654321 ¦ 0.0
        99999999999999999999.999999999999999999""",
    ),
    "g": values("DECIMAL(38, 0)", f"0BD ¦ 7BD ¦ -12BD ¦ 12345678901234567890123 ¦ {'9' * 38}"),
    "s": values(
        "STRING",
        r"""'' ¦ ' ' ¦ 'a' ¦ 'b' ¦ ',' ¦ 'abc' ¦ 'a,b,,c' ¦ '  Ab cD  ' ¦ 'aaa' ¦ 'x-1_2.3'
        'a:1,b:2'
        'Straße ÉΣ' ¦ '日本語' ¦ 'a😀b' ¦ "it's" ¦ 'l1\nl2\n' ¦ 'a\\b%' ¦ 'YWJj' ¦ '4a6F'
        'a%20b+c'""",
    ),
    "sn": values(
        "STRING",
        r"""'1' ¦ ' 42 ' ¦ '-7' ¦ '+5' ¦ '2.7' ¦ '.5' ¦ '5.' ¦ '1e3' ¦ '1.5d' ¦ '007' ¦ '0x10'
        '1,000'
        '' ¦ '-' ¦ 'NaN' ¦ 'inf' ¦ '-Infinity' ¦ '2147483648' ¦ '0.125' ¦ '1e400' ¦ '\t3\n' ¦ 'true'
        ' No' ¦ '1_000' ¦ '-0' ¦ '9.995' ¦ '123456789012345678901234567890.5'""",
    ),
    "sd": values(
        "STRING",
        """'2024-02-29' ¦ '2023-02-29' ¦ '2024-1-5' ¦ '2024' ¦ '2024-03' ¦ ' 2024-03-10 02:30:00 '
        '2024-11-03T01:30:00.123456789' ¦ '2024-06-01 12:00:00Z' ¦ '2024-06-01 12:00:00 +5:30'
        '2024-06-01 12:00:00 Europe/Paris' ¦ '2024-06-01 12' ¦ '2024-06-01 12:05Z' ¦ '20240601'
        '2024-06-01 24:00:00' ¦ '2024-06-01 junk' ¦ '01/06/2024' ¦ '1/6/24' ¦ '0001-01-01' ¦ ''
        '2024-06-01 08:09:10' ¦ '2024-06-01T08:09:10.5+02:00' ¦ '05 jan 2024' ¦ '2024-06-01 1:05 PM'
        '20240601080910' ¦ '2024-06-01 12:00:00 nowhere' ¦ '2024-366' ¦ '+12024-01-01'""",
    ),
    "js": values(
        "STRING",
        r"""'{"a":1,"b":"x"}' ¦ '{"a":null,"b":[1,2,{"c":1.50}]}' ¦ '{"a":"7","b":{"c":true}}'
        '[]'
        '[1,null,3]' ¦ '[{"a":1},{"a":2.5,"b":[]},{}]' ¦ '{"a":1} trailing' ¦ '{"a":1,"b":' ¦ ''
        "{'a':2}" ¦ '{"a":3000000000,"b":1e2}' ¦ '{"a":1,"a":2}' ¦ '"text"' ¦ 'null' ¦ '12' ¦ ' '
        '{"b":"q\\"\\n\\u00e9😀","c":["😀"]}' ¦ '{"a":NaN}' ¦ '{"a":01}'
        '{"A":5,"b":"2024-02-29"}'
        '{"a":[1,"x"],"b":"2024-06-01T08:09:10Z"}' ¦ '{"a":-0,"b":0.10}' ¦ '{"a":2.7,"b":""}'""",
    ),
    "x": values("BINARY", "X'' ¦ X'616263' ¦ X'00FF80' ¦ X'0102030405060708090A0B'"),
    "dt": values(
        "DATE",
        """DATE '2024-02-29' ¦ DATE '2023-12-31' ¦ DATE '2021-01-03' ¦ DATE '1970-01-01'
        DATE '2024-03-10' ¦ DATE '1582-10-10' ¦ DATE '0001-01-01' ¦ DATE '9999-12-31'""",
    ),
    "ts": values(
        "TIMESTAMP",
        """TIMESTAMP '2024-03-10 01:59:59.999999' ¦ TIMESTAMP '2024-11-03 05:30:00Z'
        TIMESTAMP '2024-11-03 06:30:00Z' ¦ TIMESTAMP '1969-12-31 23:59:59.5Z'
        TIMESTAMP '2024-01-31 12:00:00' ¦ TIMESTAMP '2024-02-29 00:00:00'
        TIMESTAMP '2024-03-09 02:30:00' ¦ TIMESTAMP '1850-06-01 10:11:12.013'
        TIMESTAMP '2100-07-04 23:00:00'""",
    ),
    "tl": values(
        "TIMESTAMP_NTZ",
        """TIMESTAMP_NTZ '2024-03-10 02:30:00' ¦ TIMESTAMP_NTZ '2024-11-03 01:30:00'
        TIMESTAMP_NTZ '1969-12-31 23:59:59.000001' ¦ TIMESTAMP_NTZ '2024-05-31 13:14:15.16'""",
    ),
    "a": values(
        "ARRAY<INT>",
        "array(1, 2, 3) ¦ array(2, NULL, 2, -1) ¦ array(5) ¦ array(int(NULL)) ¦ array()",
    ),
    "at": values("ARRAY<STRING>", "array('b', 'a', 'b') ¦ array('', NULL, 'é') ¦ array('1', '2')"),
    "ad": values("ARRAY<DOUBLE>", "array(1.5D, double('NaN'), -1D) ¦ array(0D, NULL, 2.5D)"),
    "m": values(
        "MAP<STRING, INT>", "map('a', 1, 'b', NULL) ¦ map('abc', 3) ¦ map('b', 2, '', 0, 'a', -1)"
    ),
    "st": values(
        "STRUCT<u: INT, v: STRING>",
        """named_struct('u', 1, 'v', 'x') ¦ named_struct('u', int(NULL), 'v', 'y')
        named_struct('u', 1, 'v', string(NULL))""",
    ),
}

NUMBERS = "y h n i l f d p q w g"
# A slot in a template names a column, one of these groups of columns, or one of CONSTANTS.
GROUPS = {
    "num": NUMBERS.split(),
    "whole": ["y", "h", "n", "i", "l"],
    "exact": ["n", "l", "p", "q", "w", "g"],
    "time": ["dt", "ts", "tl"],
    "text": ["s", "sn", "sd"],
    "arr": ["a", "at", "ad"],
    "any": list(COLUMNS),
}

CONSTANTS = {
    name: values("", text)[1]
    for name, text in {
        "type": """BOOLEAN ¦ TINYINT ¦ SMALLINT ¦ INT ¦ BIGINT ¦ FLOAT ¦ DOUBLE ¦ DECIMAL ¦ STRING
            DECIMAL(5, 2) ¦ DECIMAL(38, 20) ¦ STRING ¦ BINARY ¦ DATE ¦ TIMESTAMP ¦ TIMESTAMP_NTZ
            ARRAY<STRING> ¦ ARRAY<BIGINT> ¦ MAP<STRING, STRING> ¦ STRUCT<c: STRING, e: STRING>""",
        "plus": "+ ¦ - ¦ * ¦ / ¦ % ¦ DIV",
        "compare": "= ¦ <> ¦ < ¦ <= ¦ > ¦ >= ¦ <=> ¦ IS DISTINCT FROM",
        "digits": "0 ¦ 1 ¦ 2 ¦ 5 ¦ 20 ¦ -1 ¦ -3",
        "regex": r"""',' ¦ '' ¦ '\\d+' ¦ '(a)(b)?' ¦ '^.' ¦ '.$' ¦ '\\s*' ¦ '[^a-z]' ¦ '(?i)AB'
            'a|'
            '\\b\\w' ¦ '(?<=a).' ¦ '([a-c])\\1' ¦ '[\\w-.]+' ¦ '\\p{L}+' ¦ '(?m)^l(\\d)$' ¦ '\\.'
            '\\p{Punct}' ¦ '(?s)(.+?)\\n' ¦ '\\Q-1\\E' ¦ r'(\d)\D(\d)' ¦ '(' ¦ 'a{2}' ¦ '$'""",
        "like": r"""'%' ¦ 'a%' ¦ '%b%' ¦ '_' ¦ 'a_b' ¦ '%\\%' ¦ '%\_2%' ¦ '' ¦ 'l1%' ¦ '%É_'
            'a\\b'""",
        "swap": r"""'' ¦ '-' ¦ '<$0>' ¦ '$1' ¦ '\\$' ¦ '$12' ¦ '$'""",
        "print": """'yyyy-MM-dd' ¦ 'y/M/d H:m:s' ¦ 'yy D DDD' ¦ 'MMM MMMM E EEEE' ¦ 'hh:mm a K k'
            "yyyy-MM-dd'T'HH:mm:ss.SSSXXX" ¦ 'S SSSSSS SSSSSSSSS' ¦ 'Z X XX x xxx' ¦ 'Q qq'
            "'at' h 'o''clock'" ¦ 'yyyyMMdd[HH]' ¦ 'YYYY' ¦ 'yyyyy'""",
        "read": """'yyyy-MM-dd' ¦ 'yyyy-M-d' ¦ 'yyyyMMdd' ¦ 'dd/MM/yyyy' ¦ 'd/M/yy' ¦ 'dd MMM yyyy'
            'yyyy-MM-dd HH:mm:ss' ¦ "yyyy-MM-dd'T'HH:mm:ss.SSSXXX" ¦ 'yyyy-MM-dd h:mm a' ¦ 'yyyy'
            'yyyyMMddHHmmss' ¦ 'yyyy-MM-dd[ HH:mm:ss][X]' ¦ 'yyyy-DDD' ¦ 'yyyy-MM'
            'y-MM-dd HH'""",
        "zone": """'UTC' ¦ 'Asia/Kolkata' ¦ 'America/New_York' ¦ '+02:00' ¦ 'GMT-3' ¦ 'PST' ¦ 'EST'
            'Australia/Lord_Howe' ¦ 'utc' ¦ 'Nowhere'""",
        "unit": "YEAR ¦ QUARTER ¦ MONTH ¦ WEEK ¦ DAY ¦ HOUR ¦ MINUTE ¦ SECOND ¦ MILLISECOND",
        "field": "YEAR ¦ YEAROFWEEK ¦ WEEK ¦ DOW ¦ DOW_ISO ¦ DOY ¦ DAY ¦ HOUR ¦ MINUTE ¦ SECOND",
        "span": """INTERVAL 1 DAY ¦ INTERVAL '-2' MONTH ¦ INTERVAL 1 YEAR ¦ INTERVAL 90 MINUTES
            INTERVAL '1 02:03:04.5' DAY TO SECOND ¦ INTERVAL '1-2' YEAR TO MONTH ¦ INTERVAL 24 HOURS
            INTERVAL '2 weeks 1 hour' ¦ INTERVAL -1.5 SECONDS""",
        "path": """'$' ¦ '$.a' ¦ '$.b' ¦ '$.b.c' ¦ '$.b[2].c' ¦ '$[0]' ¦ '$[1].a' ¦ "$['a']"
            '$.c'""",
        "wild": "'$[*]' ¦ '$[*].a' ¦ '$.b[*]' ¦ '$[*].b[*]' ¦ 'a' ¦ '$.c[*]'",
        "schema": """'a INT, b STRING' ¦ 'a DOUBLE, b ARRAY<INT>' ¦ 'a STRING, b STRUCT<c: BOOLEAN>'
            'ARRAY<INT>' ¦ 'ARRAY<STRUCT<a: DECIMAL(5, 1)>>' ¦ 'MAP<STRING, STRING>' ¦ 'b DATE'
            'MAP<STRING, INT>' ¦ 'a ARRAY<INT>, b TIMESTAMP' ¦ 'a BIGINT, b DECIMAL(4, 2)'""",
    }.items()
}

# Templates, by the slot that their result can fill. `a/b(…)` stands for both a(…) and b(…).
TEMPLATES = {
    kind: values("", text)[1]
    for kind, text in {
        "num": """({num} {plus} {num}) ¦ ({exact} {plus} {exact}) ¦ ({exact} {plus} {exact})
            ({num} {plus} {sn}) ¦ (- {num}) ¦ abs/positive/negative/sign/floor/ceil/ceiling({num})
            try_add/try_subtract/try_multiply/try_divide/try_mod/pmod/mod/div({num}, {num})
            round/bround/floor/ceil({num}, {digits}) ¦ round/rint/sqrt/degrees/radians/signum({num})
            greatest/least/coalesce/nvl/ifnull/nullif/nanvl({num}, {num})
            zeroifnull/nullifzero({num})
            ({whole} & {whole}) ¦ ({whole} | {whole} ^ {whole}) ¦ (~ {whole}) ¦ ({whole} >>> {n})
            shiftleft/shiftright/shiftrightunsigned/bit_get/getbit({whole}, {n})
            bit_count({whole})
            factorial({n}) ¦ width_bucket({num}, {num}, {num}, {n}) ¦ months_between({time}, {time})
            tinyint/smallint/int/bigint/float/double/decimal({any})""",
        "i": """length/len/char_length/character_length/octet_length/bit_length/ascii({s})
            length({x})
            instr/locate/position/find_in_set/levenshtein({s}, {s}) ¦ locate({s}, {s}, {n})
            regexp_count({s}, {regex}) ¦ size/cardinality/array_size({arr}) ¦ size({m})
            hash({any})
            hash({any}, {any}) ¦ json_array_length({js}) ¦ datediff/date_diff({time}, {time})
            year/quarter/month/day/dayofmonth/dayofweek/weekday/dayofyear/weekofyear({time})
            hour/minute/second({time}) ¦ unix_date({dt}) ¦ {a}[{n}] ¦ {m}[{s}] ¦ ({st}).u
            get/element_at/try_element_at({a}, {n}) ¦ element_at/try_element_at({m}, {s})
            array_min/array_max({a}) ¦ aggregate/reduce({a}, 0, (total, e) -> total + e)""",
        "l": """xxhash64({any}) ¦ xxhash64({any}, {any}) ¦ crc32({s}) ¦ array_position({a}, {n})
            unix_timestamp/to_unix_timestamp({time}) ¦ unix_timestamp({sd}, {read})
            unix_seconds/unix_millis/unix_micros({ts})
            timestampdiff/datediff({unit}, {time}, {time})""",
        "b": """({any} {compare} {any}) ¦ ({num} {compare} {num}) ¦ ({time} {compare} {time})
            ({s} {compare} {s}) ¦ ({a} {compare} {a}) ¦ ({st} {compare} {st})
            ({sn} {compare} {num})
            ({sd} {compare} {time}) ¦ ({num} BETWEEN {num} AND {num})
            ({num} NOT IN ({num}, {num}))
            ({s} IN ({s}, {s})) ¦ ({b} AND NOT {b} OR {b}) ¦ ({b} IS NOT TRUE) ¦ ({any} IS NULL)
            isnull/isnotnull/boolean({any}) ¦ isnan({num}) ¦ equal_null({num}, {num})
            ({s} LIKE {like})
            ({s} NOT ILIKE {like}) ¦ ({s} LIKE {s}) ¦ ({s} NOT LIKE ANY ({like}, {like}))
            ({s} RLIKE {regex}) ¦ rlike/regexp/regexp_like({s}, {regex}) ¦ like/ilike({s}, {like})
            contains/startswith/endswith({s}, {s}) ¦ array_contains({a}, {n})
            array_contains({at}, {s})
            arrays_overlap({a}, {a}) ¦ map_contains_key({m}, {s}) ¦ exists/forall({a}, e -> e > {n})
            (year({time}) {compare} 2024) ¦ (date_trunc('{unit}', ts) {compare} {ts})
            (dt {compare} {ts})
            (left(s, {n}) = {s}) ¦ (date(ts) {compare} {dt})
            is_variant_null(try_parse_json({js}):a)""",
        "s": """upper/ucase/lower/lcase/initcap/reverse/trim/ltrim/rtrim/btrim/url_encode({s})
            url_decode/try_url_decode/base64/hex/md5/sha/sha1({s}) ¦ base64/hex/md5({x})
            hex/bin({whole})
            sha2({s}, 224) ¦ sha2({x}, 256) ¦ sha2({s}, 384) ¦ sha2({s}, 512) ¦ sha2({s}, {n})
            substring/substr({s}, {n}, {n}) ¦ substring/left/right/repeat/lpad/rpad({s}, {n})
            lpad/rpad({s}, {n}, {s}) ¦ trim(LEADING {s} FROM {s}) ¦ btrim/rtrim/replace({s}, {s})
            replace/translate({s}, {s}, {s}) ¦ substring_index/split_part({s}, {s}, {n})
            space({n})
            overlay({s} PLACING {s} FROM {n}) ¦ overlay({s}, {s}, {n}, {n}) ¦ chr/char({i})
            concat({any}, {any}) ¦ ({s} || {num}) ¦ concat_ws({s}, {at}, {any}, {s})
            elt({n}, {s}, {s})
            regexp_replace({s}, {regex}, {swap}) ¦ regexp_extract/regexp_substr({s}, {regex})
            regexp_extract({s}, {regex}, 0) ¦ string/typeof({any}) ¦ CAST({any} AS STRING)
            format_number({num}, {digits})
            format_string/printf('%5s|%-4d|%%|%,010.2f', {s}, {i}, {d})
            date_format({time}, {print}) ¦ from_unixtime({i}) ¦ from_unixtime({l}, {print})
            dayname/monthname({time}) ¦ array_join({arr}, {s}) ¦ array_join({at}, {s}, {s})
            get_json_object({js}, {path}) ¦ get_json_object({js}, {wild})
            to_json(struct({any}, {any}))
            to_json({m}) ¦ to_json(try_parse_json({js}))
            to_json(CAST({any} AS VARIANT)) ¦ to_json(to_variant_object({st}))
            decode({x}, 'UTF-8')
            string({time} - {time}) ¦ string({span} * {n}) ¦ string({span} + {span}) ¦ ({st}).v""",
        "x": """unhex/unbase64/binary({s}) ¦ encode({s}, 'utf-8') ¦ substring({x}, {n}, {n})
            ({x} || {x})""",
        "dt": """date/to_date/try_to_date({sd}) ¦ to_date/last_day({time})
            to_date/try_to_date({sd}, {read})
            date_add/dateadd/date_sub/add_months({time}, {n}) ¦ ({dt} + {n}) ¦ next_day({dt}, 'tue')
            trunc({time}, '{unit}') ¦ make_date({i}, {n}, {n}) ¦ date_from_unix_date({h})""",
        "ts": """timestamp/to_timestamp/try_to_timestamp/to_timestamp_ltz({sd})
            to_timestamp({time})
            to_timestamp/try_to_timestamp({sd}, {read}) ¦ date_trunc('{unit}', {time})
            from_utc_timestamp/to_utc_timestamp({time}, {zone}) ¦ timestamp_seconds({num})
            timestamp_millis/timestamp_micros({i}) ¦ timestampadd/dateadd({unit}, {n}, {time})
            make_timestamp/try_make_timestamp/make_timestamp_ltz(2024, {n}, {n}, {n}, 30, {p})
            make_timestamp(2024, 3, 10, {n}, 30, 0, {zone})""",
        "tl": """to_timestamp_ntz({sd}) ¦ to_timestamp_ntz({sd}, {read}) ¦ to_timestamp_ntz({time})
            convert_timezone({zone}, {zone}, {tl})
            make_timestamp_ntz(2024, {n}, {n}, {n}, {n}, {p})""",
        "a": """array({n}, {i}) ¦ array_distinct/array_compact/reverse/sort_array/array_sort({a})
            array_union/array_intersect/array_except/concat({a}, {a}) ¦ slice({a}, {n}, {n})
            array_remove/array_append/array_prepend({a}, {n}) ¦ array_insert({a}, {n}, {i})
            array_repeat({i}, {n}) ¦ sequence({n}, {n}) ¦ sequence({n}, {n}, {n}) ¦ map_values({m})
            flatten(array({a}, {a})) ¦ transform({a}, (e, k) -> e * k + {n})
            filter({a}, e -> e > {n})
            zip_with({a}, {a}, (e, k) -> e + k)
            transform({a}, e -> size(filter({a}, k -> k < e)))""",
        "at": """split({s}, {regex}) ¦ split({s}, {regex}, {n})
            regexp_extract_all({s}, {regex}, 0)
            map_keys({m}) ¦ json_object_keys({js}) ¦ sort_array({at}, false)""",
        "m": """map({s}, {n}, {s}, {i}) ¦ map_from_arrays({at}, {a}) ¦ map_concat({m}, {m})
            map_from_entries(map_entries({m})) ¦ map_filter({m}, (k, e) -> e > {n})
            transform_values({m}, (k, e) -> length(k) + e)
            transform_keys({m}, (k, e) -> upper(k))""",
        "": """CAST({any} AS {type}) ¦ try_cast({any} AS {type}) ¦ try_cast({text} AS {type})
            CAST({num} AS {type}) ¦ try_cast({num} AS {type}) ¦ ({time} + {span})
            ({time} - {span})
            ({time} - {time}) ¦ ({span} / {exact}) ¦ extract({field} FROM {time})
            date_part/datepart('{field}', {ts} - {ts}) ¦ CASE WHEN {b} THEN {any} ELSE {any} END
            CASE {num} WHEN {num} THEN {num} END ¦ if/nvl2({b}, {num}, {num})
            coalesce({any}, {any})
            greatest/least({any}, {any}) ¦ decode({n}, 1, {s}, NULL, {s}, {s}) ¦ array({any}, {any})
            named_struct('k', {any}) ¦ arrays_zip({a}, {at}) ¦ str_to_map({s}) ¦ array({st}, {st}).v
            array_distinct/sort_array/array_max({ad}) ¦ sequence({dt}, {dt}, INTERVAL 500 YEARS)
            from_json({js}, {schema}) ¦ from_json({js}, {schema}) ¦ make_ym_interval({n}, {i})
            try_variant_get/variant_get(try_parse_json({js}), {path}, '{type}') ¦ assert_true({b})
            try_cast(CAST({any} AS VARIANT) AS {type}) ¦ make_dt_interval({n}, {n}, {i}, {p})
            sin/cos/tan/asin/acos/atan/sinh/cosh/tanh/cot/sec/csc/exp/expm1/cbrt({num})
            ln/log/log2/log10/log1p({num}) ¦ pow/power/log/atan2/hypot({num}, {num})""",
    }.items()
}


def alternatives(template):
    names = re.match(r"[a-z_0-9]+(/[a-z_0-9]+)+", template)
    return [name + template[names.end() :] for name in names[0].split("/")] if names else [template]


EVERY_TEMPLATE = [one for group in TEMPLATES.values() for t in group for one in alternatives(t)]


def samples_query(random, count):
    """A query of `count` rows, in which every value of every column occurs if there is room."""
    columns = []
    for kind, literals in COLUMNS.values():
        pool = [*literals, *["NULL"] * (1 + len(literals) // 8)]
        cells = [f"CAST({pool[i % len(pool)]} AS {kind})" for i in range(count)]
        columns.append(random.sample(cells, count))
    rows = (f"({i}, {', '.join(row)})" for i, row in enumerate(zip(*columns, strict=True)))
    return f"SELECT * FROM VALUES {', '.join(rows)} AS samples(id, {', '.join(COLUMNS)})"


def operand(random, slot, depth):
    if slot in CONSTANTS:
        return random.choice(CONSTANTS[slot])
    # An operand of any type tries Spark's implicit casts.
    if random.random() < 0.06:
        return "NULL" if random.random() < 0.2 else random.choice([*COLUMNS][:3] + [*COLUMNS][6:])
    column = random.choice(GROUPS.get(slot, [slot]))
    kind = slot if slot in TEMPLATES else column
    if depth > 0 and kind in TEMPLATES and random.random() < 0.2:
        return fill(random, random.choice(alternatives(random.choice(TEMPLATES[kind]))), depth - 1)
    return random.choice(COLUMNS[column][1]) if random.random() < 0.25 else column


def fill(random, template, depth=2):
    return re.sub(r"\{([a-z]+)\}", lambda slot: operand(random, slot[1], depth), template)
