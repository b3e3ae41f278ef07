#pragma once

#include "replica/run/follower.h"

namespace tarn::replica {

// The followers of a replica, by the names of their tables in the lake. Not thread-safe.
class TableSet {
 public:
  using Failures = std::map<catalog::TableName, int>;

  // The references must outlive the set.
  TableSet(const Shared& shared, const catalog::ReplicaRecord& record, Failures& failures);

  // Matches the source's tables to followers, and has each reviewed. Adds followers for new tables,
  // renames the tables that the source has renamed, and retires the rest. `saved` is the stored
  // record, which is changed and saved if tables are added or renamed.
  void Review(ClientContext& context, std::vector<connector::SourceTable> tables,
              catalog::ReplicaRecord& saved, std::vector<Error>& errors);

  std::map<catalog::TableName, Follower::Entry> entries() const;
  // Whether a source table has no follower, because its name clashes with another.
  bool has_refused_tables() const { return !refused_.empty(); }
  std::map<catalog::TableName, Follower>& followers() { return followers_; }

 private:
  using Named = std::map<catalog::TableName, connector::SourceTable>;

  Named Name(catalog::Catalog& catalog, std::vector<connector::SourceTable> tables,
             std::vector<Error>& errors);
  bool FollowRename(ClientContext& context, const Named& tables, catalog::ReplicaRecord& saved);

  const Shared& shared_;
  Failures& failures_;
  std::map<catalog::TableName, Follower> followers_;
  std::map<std::string, std::string> namespaces_;  // By the source's schema.
  std::set<uint64_t> refused_;                     // The ids of such tables.
};

// Returns a warning for each name in the replica's clauses that matches none of `tables`.
std::vector<std::string> FindUnmatchedNames(const Definition& definition,
                                            std::string_view default_schema,
                                            std::span<const connector::SourceTable> tables);

}  // namespace tarn::replica
