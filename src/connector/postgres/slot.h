#pragma once

#include "connector/postgres/connection.h"

namespace tarn::connector::postgres {

// The replication slot and the publication through which a replica reads the log. The publication
// is Tarn's own, unless the option 'publication' names one. Implements the methods of Database that
// have the same names, on `connection`, which must outlive this object.
class Slot {
 public:
  Slot(const Access& access, Connection& connection);

  const std::string& publication() const { return publication_; }
  bool owns_publication() const { return publication_ == name_; }

  std::vector<std::string> FindProblems();
  // `publish` is called between making the publication and making the slot.
  Progress StartLog(const std::function<void()>& publish,
                    const std::function<void(const std::string&)>& on_wait);
  std::unique_ptr<Log> OpenLog(Progress& progress, Position furthest);
  std::unique_ptr<Log> OpenLogCopy();
  void CheckLog(std::string& origin);
  void DropLog();
  Retention MeasureLog();

 private:
  // A row of pg_replication_slots.
  struct State {
    bool is_lost;
    std::string reader;  // The id of the process that reads the slot or its backlog, or empty.
    Position confirmed;
  };

  std::optional<State> Find();
  std::optional<State> FindOnceFree();
  Position CheckSlot(const std::optional<State>& state, Position position) const;
  std::optional<std::string> FindPublicationProblem();
  std::string OldestWriter();

  const Access access_;
  Connection& connection_;
  const std::string name_;
  const std::string publication_;
};

}  // namespace tarn::connector::postgres
