#!/usr/bin/env bash
# Starts a private PostgreSQL server, replicates it, changes it, and verifies the replica.
# Usage: run.sh [FOLDER]. Without a folder, the demo starts afresh in build/demo-postgres.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../.." && pwd)
if [ $# -eq 0 ]; then
  rm -rf "$root/build/demo-postgres"
  set -- "$root/build/demo-postgres"
fi
mkdir -p "$1"
cd "$1"

# PostgreSQL refuses to run as root, so root runs it as another user in a user namespace.
server() { if [ "$(id -u)" -eq 0 ]; then unshare --user --map-user=1000 "$@"; else "$@"; fi; }

# The server listens only on a socket, in a folder that no other user can open.
PGHOST=$(mktemp -d)
export PGHOST PGPORT=5432 PGUSER=demo
trap 'server pg_ctl --silent -D data --mode=immediate stop; rm -rf "$PGHOST"' EXIT
server initdb --username=demo --auth=trust --no-sync -EUTF8 --locale=C data >/dev/null
server pg_ctl --silent -D data --log server.log start \
  -o "--wal_level=logical --listen_addresses= --unix_socket_directories=$PGHOST"
createdb shop

change() {
  printf '\n-- %s\n' "$1"
  cat "$here/$2"
  psql -Xq -vON_ERROR_STOP=1 --file "$here/$2" shop
}

tarn() {
  printf '\n$ tarn'
  for word in "$@"; do case $word in *' '*) printf ' "%s"' "$word" ;; *) printf ' %s' "$word" ;; esac; done
  printf '\n'
  "${TARN:-$root/build/release/tarn}" -w warehouse "$@" 2>&1
}

change "The source database." shop.sql
tarn replicate postgresql:///shop
change "The application goes on, and a migration changes a table." later.sql
tarn replicate postgresql:///shop
tarn -c "FROM shop.customers ORDER BY id"

printf '\n-- Someone edits the lake. VERIFY compares it with the source, and REPAIR puts it right.\n'
tarn -c "UPDATE shop.orders SET total = 0 WHERE id = 9"
tarn -c "VERIFY REPLICA shop REPAIR"
tarn -c "SHOW REPLICA shop"

printf '\nTry: build/release/tarn -w %s/warehouse -c "SELECT *, _change_type FROM CHANGES(shop.customers)"\n' "${PWD#"$root"/}"
