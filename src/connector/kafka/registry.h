#pragma once

#include <mutex>
#include <set>

#include "base/json.h"
#include "connector/broker.h"

namespace tarn::connector::kafka {

// A client of a schema registry that has Confluent's API. Thread-safe.
class Registry {
 public:
  // The options must have a 'schema_registry'.
  explicit Registry(OptionMap options);

  // As Broker::FindSchema.
  std::shared_ptr<const RegisteredSchema> Find(uint32_t id, const Patience& patience);

 private:
  std::optional<Json> Fetch(const std::string& path, const Patience& patience) const;
  void AddTexts(const Json& schema, std::set<std::string>& seen, RegisteredSchema& out,
                const Patience& patience) const;

  const OptionMap options_;
  std::string url_;
  std::mutex mutex_;
  std::map<uint32_t, std::shared_ptr<const RegisteredSchema>> schemas_;  // A schema never changes.
};

}  // namespace tarn::connector::kafka
