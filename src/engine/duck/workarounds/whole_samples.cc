#include "engine/duck/workarounds/whole_samples.h"

#include <duckdb/catalog/catalog_entry/table_function_catalog_entry.hpp>

#include "base/error.h"

namespace tarn::duck {
namespace {

struct SamplingReader {
  const char* name;
  const char* files_parameter;  // The parameter that limits the number of files in the sample.
};

constexpr SamplingReader kSamplingReaders[] = {
    {"read_csv", "files_to_sniff"},          {"read_csv_auto", "files_to_sniff"},
    {"read_json", "maximum_sample_files"},   {"read_json_auto", "maximum_sample_files"},
    {"read_ndjson", "maximum_sample_files"}, {"read_ndjson_auto", "maximum_sample_files"}};

// A bind callback is a function pointer and cannot capture, so the original callback is kept in a
// static. The template parameter gives each reader a separate static.
template <size_t kReader>
void SampleEverything(dd::TableFunction& function) {
  static const dd::table_function_bind_t kOriginal = function.bind;
  if (function.bind != kOriginal)
    Fail(sqlstate::kInternal, "The overloads of a DuckDB reader have different bind functions");
  function.bind = [](ClientContext& context, dd::TableFunctionBindInput& input, Types& types,
                     dd::vector<Identifier>& names) {
    dd::named_argument_map_t& given = input.named_parameters;
    if (!given.contains(Identifier("columns")) && !given.contains(Identifier("sample_size"))) {
      for (const char* limit : {"sample_size", kSamplingReaders[kReader].files_parameter}) {
        if (!given.contains(Identifier(limit))) given[Identifier(limit)] = Value::BIGINT(-1);
      }
    }
    return kOriginal(context, input, types, names);
  };
}

}  // namespace

void RegisterWholeSamples(dd::ExtensionLoader& loader) {
  [&]<size_t... kReader>(std::index_sequence<kReader...>) {
    (loader.GetTableFunction(kSamplingReaders[kReader].name)
         .functions.ApplyToFunctions(SampleEverything<kReader>),
     ...);
  }(std::make_index_sequence<std::size(kSamplingReaders)>());
}

}  // namespace tarn::duck
