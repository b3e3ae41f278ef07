#pragma once

#include "engine/changes/feed.h"
#include "engine/duck/duckdb.h"
#include "sql/parser/options.h"

// A table reference is parsed into a call of one function, which resolves it each time that it is
// bound. So references work alike in queries, views, macros and prepared statements.
namespace tarn::sql {

constexpr const char* kRelationFunction = "tarn_relation";

void RegisterRelations(dd::ExtensionLoader& loader);

// If `ref` turns out to be files, they get the `expected` columns.
void ExpectColumns(dd::TableRef& ref, std::vector<table::Field> expected);

engine::FeedOptions FeedOptionsOf(const Options& options);

// What a STREAM(...) stands for, each time that it is bound.
class StreamBatch {
 public:
  virtual ~StreamBatch() = default;
  virtual TableRefPtr Bind(dd::Binder& binder, const std::vector<table::Field>& expected,
                           const std::string& alias) = 0;
  virtual bool is_files() const = 0;
};

void SetStream(dd::TableRef& ref, std::shared_ptr<StreamBatch> batch);
// Null unless `ref` has been given one.
const StreamBatch* StreamOf(const dd::TableRef& ref);

}  // namespace tarn::sql
