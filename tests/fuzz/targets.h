#pragma once

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

// The fuzz targets. Each accepts any bytes, and aborts if they cause an internal error or if two
// parts of Tarn disagree about them.
namespace tarn::fuzz {

using Seeds = std::vector<std::string>;

// A fuzz target, and the inputs that the fuzzer starts from.
struct Target {
  void (*run)(std::string_view bytes);
  Seeds (*seeds)() = [] { return Seeds(); };
};

// Every target, by the name that FUZZ selects.
const std::map<std::string, Target>& Targets();

void Avro(std::string_view bytes);
void Binlog(std::string_view bytes);
Seeds BinlogSeeds();
void Delta(std::string_view bytes);
Seeds DeltaSeeds();
void Footer(std::string_view bytes);
Seeds FooterSeeds();
void Iceberg(std::string_view bytes);
Seeds IcebergSeeds();
void Messages(std::string_view bytes);
Seeds MessageSeeds();
void PgOutput(std::string_view bytes);
Seeds PgOutputSeeds();
void Schemas(std::string_view bytes);
Seeds SchemaSeeds();
void Text(std::string_view bytes);
void Variant(std::string_view bytes);
void Vectors(std::string_view bytes);
Seeds VectorSeeds();
void WireValues(std::string_view bytes);

// Runs `action`, and returns false if it throws an ordinary Error. An internal error aborts. Other
// exceptions are not caught, because a user would see them as internal errors too.
template <typename Action>
bool Succeeds(const Action& action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    if (error.sqlstate() != sqlstate::kInternal) return false;
    std::fputs(error.what(), stderr);
    std::abort();
  }
}

}  // namespace tarn::fuzz
