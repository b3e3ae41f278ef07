#pragma once

#include "engine/changes/feed.h"
#include "engine/duck/duckdb.h"
#include "sql/parser/options.h"

// Binds table references. Each reference is parsed into a call of one table function, which
// resolves the name each time that the call is bound. References therefore work alike in queries,
// views, macros and prepared statements.
namespace tarn::sql {

constexpr const char* kRelationFunction = "tarn_relation";

void RegisterRelations(dd::ExtensionLoader& loader);

// Gives the file reader the columns to expect, in case `ref` resolves to plain files.
void ExpectColumns(dd::TableRef& ref, std::vector<table::Field> expected);

// Reads the options of CHANGES(...) that concern its columns.
engine::FeedOptions FeedOptionsOf(const EvaluatedOptions& options);

// The batch of input that a STREAM(...) reads. A pipeline attaches a batch to the reference with
// SetStream, and Bind is called each time that the reference is bound.
class StreamBatch {
 public:
  virtual ~StreamBatch() = default;
  virtual TableRefPtr Bind(dd::Binder& binder, const std::vector<table::Field>& expected,
                           const std::string& alias) const = 0;
};

void SetStream(dd::TableRef& ref, std::shared_ptr<const StreamBatch> batch);
// Returns the batch that SetStream attached to `ref`, or null.
const StreamBatch* StreamOf(const dd::TableRef& ref);

}  // namespace tarn::sql
