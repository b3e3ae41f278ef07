#pragma once

#include "connector/database.h"

// What a replica keeps in the warehouse's catalog::kReplicaFolder, rather than in a catalog that
// others may write.
namespace tarn::replica {

// Where a replica's source is, for the commands that have no CREATE REPLICA at hand.
struct SourceFile {
  // Returns nothing if this warehouse has never run the replica.
  static std::optional<SourceFile> Load(const std::string& warehouse,
                                        const std::string& replica_id);
  void Save(const std::string& warehouse, const std::string& replica_id) const;
  static void Remove(const std::string& warehouse, const std::string& replica_id);

  std::string uri;
  OptionMap options;
  // The warehouse from which this warehouse was copied, if that still has the replica. The source
  // keeps its log for that warehouse, and not for this one.
  std::optional<std::string> original;
};

// Keeps other processes and threads of this machine from running or dropping a replica, until the
// object is destroyed or the process dies.
class ReplicaLock {
 public:
  // Fails with kInUse if the replica is locked.
  ReplicaLock(const std::string& warehouse, const std::string& full_name);
  ReplicaLock(const ReplicaLock&) = delete;
  ReplicaLock& operator=(const ReplicaLock&) = delete;
  ~ReplicaLock();

 private:
  int descriptor_ = -1;
};

}  // namespace tarn::replica
