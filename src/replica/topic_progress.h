#pragma once

#include "catalog/replica_record.h"
#include "connector/broker.h"

namespace tarn::replica {

// What a replica of topics keeps as its record's origin. Each table has its own offsets, and the
// sum of those is its position in the record. docs/internals/on-disk-layout.md specifies the JSON.
struct TopicProgress {
  // How far the cuts have come in the connector's transaction topic.
  struct Transactions {
    bool operator==(const Transactions&) const = default;

    std::string topic_id;
    int64_t next = 0;     // The offset after the last cut's transaction.
    int64_t sent_ms = 0;  // When the connector sent that transaction's end.
    int64_t planned = 0;  // Some tables may have all the transactions before this offset.
  };

  static TopicProgress Of(const catalog::ReplicaRecord& record);
  void SaveTo(catalog::ReplicaRecord& record) const;

  // Estimates how much of `topics` the record's tables have yet to read. A broker counts only
  // offsets.
  int64_t EstimateUnreadBytes(const catalog::ReplicaRecord& record,
                              std::span<const connector::Topic> topics) const;

  std::string default_schema;  // Empty until the replica has seen an event.
  int64_t record_bytes = 1;    // The size of a typical record.
  Transactions transactions;
};

}  // namespace tarn::replica
