#pragma once

#include "bridge/duckdb.h"
#include "table/change_plan.h"

// CHANGES(...) as a relation whose metadata columns stay out of *.
namespace tarn::lake {

// `included` names the metadata columns that * should give after all.
TableRefPtr FeedRef(ClientContext& context, const table::TablePtr& table,
                    const table::ChangeRange& range, const std::vector<std::string>& included,
                    const std::string& alias);

void RegisterFeed(dd::ExtensionLoader& loader);

}  // namespace tarn::lake
