#!/usr/bin/env bash
# Usage: run.sh [WAREHOUSE]. Without one it starts afresh in build/demo.
set -euo pipefail
cd "$(dirname "$0")"
root=$(cd ../.. && pwd)
if [ $# -eq 0 ]; then
  rm -rf "$root/build/demo"
  set -- "$root/build/demo"
fi
warehouse=$1

step() {
  printf '\n-- %s\n%s\n\n' "$1" "$2"
  "${TARN:-$root/build/release/tarn}" -w "$warehouse" -c "$2" 2>&1
}

apply() {
  step "$1" "AUTO CDC INTO customers FROM '$2'
KEYS (id) SEQUENCE BY lsn IGNORE NULL UPDATES
APPLY AS DELETE WHEN op = 'DELETE' COLUMNS * EXCEPT (op, lsn);"
}

apply "Monday: three customers, and an update that carries only the city." landing/monday.jsonl
apply "Tuesday: a repeated event, a delete, and an update that overtook its insert." landing/tuesday.jsonl
apply "Wednesday: late events. One fills a gap, one is outdated, one is for a deleted row." landing/wednesday.jsonl
apply "Everything is delivered again, and nothing changes." 'landing/*.jsonl'

step "The table." "SELECT * FROM customers ORDER BY id;"

step "What each commit changed." "SELECT _commit_version AS version, _change_type AS change, *
FROM CHANGES(customers) ORDER BY version, id, change DESC;"

step "A mirror, made from that feed." "CREATE TABLE customers_mirror (PRIMARY KEY (id)) AS FROM customers LIMIT 0;
INSERT INTO customers_mirror WITH ('mode' = 'merge-on-read', 'change_type_column' = '_change_type')
SELECT *, _change_type, _commit_version FROM CHANGES(customers);
SELECT * FROM customers_mirror ORDER BY id;"

printf '\nThese are Iceberg tables. Try: build/release/tarn -w %s -c "FROM customers VERSION AS OF 1"\n' \
  "${warehouse#"$root"/}"
