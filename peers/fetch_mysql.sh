#!/usr/bin/env bash
# Puts MySQL 8.4, MySQL 9 and MariaDB in folders of their own, since their libraries clash.
# Usage: fetch_mysql.sh CONDA FOLDER
set -euo pipefail
conda=$1
into=$2
rm -rf "$into"
for version in 8.4 9.6; do
  "$conda" create --quiet --yes --prefix "$into/mysql-$version" --channel conda-forge \
    "mysql-server=$version" "mysql-client=$version"
done

# conda-forge has no MariaDB server. Debian's is unpacked, and nothing is installed on the machine.
mkdir -p "$into/apt/lists/partial" "$into/apt/archives/partial"
apt=(apt-get --quiet=2 -o Debug::NoLocking=true -o "APT::Sandbox::User=$(id -un)"
  -o "Dir::State::Lists=$into/apt/lists" -o "Dir::Cache=$into/apt")
"${apt[@]}" update
"${apt[@]}" install --download-only --reinstall --no-install-recommends \
  mariadb-server-core mariadb-client-core
for package in "$into"/apt/archives/*.deb; do
  dpkg --extract "$package" "$into/mariadb"
done
rm -rf "$into/apt"
