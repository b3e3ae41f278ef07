#!/usr/bin/env bash
# Runs the demo pipeline over three days of events, and shows the resulting tables.
# Usage: run.sh [FOLDER]. Without a folder, the demo starts afresh in build/demo.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../.." && pwd)
if [ $# -eq 0 ]; then
  rm -rf "$root/build/demo"
  set -- "$root/build/demo"
fi
mkdir -p "$1/landing"
cp "$here/pipeline.sql" "$1"
cd "$1"

tarn() { "${TARN:-$root/build/release/tarn}" -w warehouse "$@" 2>&1; }

run() {
  printf '\n-- %s\n$ tarn pipeline run pipeline.sql\n' "$1"
  if [ $# -gt 1 ]; then cp "$here/days/$2" "landing/${3:-$2}"; fi
  tarn pipeline run pipeline.sql
}

show() {
  printf '\n-- %s\n%s\n' "$1" "$2"
  tarn -c "$2"
}

cat pipeline.sql
run "Monday: three customers, and an update that carries only the city." monday.jsonl
run "Tuesday: a repeat, a delete, an update that overtook its insert, and a torn line." tuesday.jsonl
run "Wednesday: late events, and one without an id." wednesday.jsonl
run "Monday's file is delivered again. Its events are stale, and no customer changes." monday.jsonl monday-again.jsonl

show "The current rows, from the Delta mirror." "SELECT id, name, city, tier, profile FROM mirror ORDER BY id;"
show "Their history. Late events have gone where they belong." "FROM homes ORDER BY id, __START_AT;"
show "The materialized view." "FROM by_tier ORDER BY tier;"
show "What was set aside." "SELECT parse_filename(file) AS file, line, raw FROM events_quarantine ORDER BY ALL;"

printf '\nTry: build/release/tarn -w %s/warehouse -c "SELECT *, _change_type FROM CHANGES(customers)"\n' "${PWD#"$root"/}"
