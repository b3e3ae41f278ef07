#pragma once

#include <string>
#include <vector>

#include "format/table/commit.h"

// The options of CREATE CATALOG. One that is a secret says only where to find it, as env:NAME or
// file:PATH, so that no statement, history or catalog file holds it.
namespace tarn::catalog {

std::vector<std::string> KnownOptions();

// Makes each secret's reference mean the same from any working directory. Refuses a secret itself.
void SettleSecrets(table::Properties& options);

// What a secret's option now leads to; empty if there is no such option.
std::string ReadSecret(const table::Properties& options, const std::string& key);

// Those that concern S3, with their secrets read.
table::Properties StorageSettings(const table::Properties& options);

// Refuses anything but a plain http or https address. `key` names it in the error.
void CheckUrl(std::string_view key, std::string_view url);

}  // namespace tarn::catalog
