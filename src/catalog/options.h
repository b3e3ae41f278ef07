#pragma once

#include <functional>
#include <string>
#include <vector>

#include "format/table/commit.h"

// The options of CREATE CATALOG and CREATE REPLICA. An option for a secret holds only a reference,
// env:NAME or file:PATH, so that the secret is in no statement, history or catalog file.
namespace tarn::catalog {

std::vector<std::string> KnownOptions();

// Makes each file:PATH reference absolute, so that it works from any directory. A relative path
// starts at the working directory, unless `resolve` says otherwise. Refuses a secret that is given
// literally.
void NormalizeSecrets(
    table::Properties& options,
    const std::function<std::string(const std::string&)>& resolve = std::identity());

// Reads the current value of the secret that the option `key` refers to. Empty if the option is not
// set.
std::string ReadSecret(const table::Properties& options, const std::string& key);

// The options that concern S3, with each reference replaced by its secret.
table::Properties StorageSettings(const table::Properties& options);

// Refuses anything but an http or https URL with no user, query or fragment. The error names the
// option `key`.
void CheckUrl(std::string_view key, std::string_view url);

}  // namespace tarn::catalog
