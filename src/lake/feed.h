#pragma once

#include <optional>

#include "bridge/duckdb.h"
#include "table/change_plan.h"

// CHANGES(...) as a relation whose metadata columns stay out of *.
namespace tarn::lake {

struct FeedOptions {
  table::ChangeRange range;
  std::vector<std::string> included;  // the metadata columns that * should give after all
  std::optional<std::vector<std::string>> identifiers;  // in place of the primary key
};

TableRefPtr FeedRef(ClientContext& context, const table::TablePtr& table,
                    const FeedOptions& options, const std::string& alias);

void RegisterFeed(dd::ExtensionLoader& loader);

}  // namespace tarn::lake
