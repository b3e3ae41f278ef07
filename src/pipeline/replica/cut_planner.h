#pragma once

#include <deque>
#include <unordered_map>

#include "connector/broker.h"
#include "replica/topic_progress.h"

namespace tarn::pipeline {

// Finds offsets at which all of a replica's topics have the same transactions of their source.
//
// The connector's transaction topic lists the transactions in the order of their commits, with how
// many events each has for each table. Each event names its transaction. The topics fill
// independently, and a connector that restarts sends some records again.
//
// Give the planner the transaction topic's records, and then the unread records of each table's
// topic.
class CutPlanner {
 public:
  using Progress = replica::TopicProgress::Transactions;

  // A record of the transaction topic.
  struct Marker {
    int64_t offset = 0;
    int64_t sent_ms = 0;
    std::string id;
    bool is_end = false;
    std::map<std::string, int64_t> events;  // By topic, for the topics that the cut must cover.
  };
  // A record of a table's topic.
  struct Event {
    int64_t offset = 0;
    int64_t sent_ms = 0;
    std::string id;     // Empty if the record is in no transaction, as in a snapshot.
    int64_t order = 0;  // Counts the transaction's events for the table, from 1.
  };

  CutPlanner(Progress progress, int64_t now_ms) : progress_(std::move(progress)), now_ms_(now_ms) {}

  // Returns false if the planner has as many transactions as it takes for one cut.
  bool Add(const Marker& marker);
  // Returns false if the cut must end before the event, and so before the rest of its partition.
  bool Add(const std::string& topic, int32_t partition, const Event& event);

  struct Cut {
    // Returns the first offset of the partition that is after the cut, if the planner has seen one.
    std::optional<int64_t> FindStop(const std::string& topic, int32_t partition) const;

    Progress progress;
    std::map<std::pair<std::string, int32_t>, int64_t> stops;
    bool has_more = false;  // Whether later transactions were left for the next cut.
    // A topic that lacks some events of a transaction that ended long ago, and that transaction.
    std::optional<std::pair<std::string, std::string>> missing;
  };
  // Returns the latest cut all of whose events have arrived.
  Cut Finish() const;

 private:
  // A transaction that has ended.
  struct Transaction {
    // The transaction's events for one topic.
    struct Share {
      const std::string* topic = nullptr;
      int64_t missing = 0;
      std::vector<bool> is_seen;
    };

    int64_t next = 0;  // The offset after its end.
    int64_t sent_ms = 0;
    const std::string* id = nullptr;
    bool is_settled = false;  // Whether no more of its events are to be waited for.
    std::vector<Share> shares;
  };
  static constexpr size_t kOpen = SIZE_MAX;

  const Progress progress_;
  const int64_t now_ms_;
  std::optional<int64_t> first_ms_;
  std::set<std::string> topics_;
  std::deque<Transaction> transactions_;
  std::unordered_map<std::string, size_t> positions_;  // In transactions_, or kOpen.
  bool is_full_ = false;
  // For each partition, the offsets at which the position of the latest transaction so far rises.
  std::map<std::pair<std::string, int32_t>, std::vector<std::pair<size_t, int64_t>>> steps_;
};

}  // namespace tarn::pipeline
