#pragma once

#include <unordered_map>

#include "connector/mysql/binlog/effects.h"
#include "connector/mysql/binlog/events.h"
#include "connector/mysql/binlog/table_map.h"
#include "connector/mysql/schema/details.h"

namespace tarn::connector::mysql {

// What can change a replica's tables, besides their own row events.
struct Watchlist {
  bool operator==(const Watchlist&) const = default;

  std::multimap<QualifiedName, std::pair<Cascade, PartId>> children;  // By their parents.
  std::set<std::string> schemas;  // Those of the replica's tables, and of the parents.
};

// Which of a server's tables a reader of its log is for.
struct Scope {
  QualifiedName Fold(QualifiedName name) const;

  Database::TableFilter takes;
  bool folds_case = false;  // The server's lower_case_table_names.
  // Returns the present watchlist, which is never null.
  std::function<std::shared_ptr<const Watchlist>()> watchlist;
};

// Splits row events into single changes. Rows that cannot be read invalidate their table, and are
// no error. Not thread-safe.
class RowSplitter {
 public:
  // The references must outlive the object.
  RowSplitter(const Scope& scope, Effects& effects) : scope_(scope), effects_(effects) {}

  // Call this before each transaction, and after each change of the lineage.
  void Use(const std::shared_ptr<const Lineage>& lineage,
           std::shared_ptr<const Watchlist> watchlist);
  void BeginTransaction(bool is_mariadb);
  // Takes the text of the statement whose rows come next, which only MariaDB logs.
  void TakeAnnotation(std::string_view statement);
  void TakeTableMap(const Event& event);
  void TakeRows(const Event& event);

  const Watchlist& watchlist() const { return *watchlist_; }

 private:
  // A table that a map has described.
  struct Mapped {
    std::string event;
    QualifiedName name;
    std::optional<Lineage::Table> history;  // Set if the replica takes the table.
    std::vector<std::pair<Cascade, PartId>> children;
    std::shared_ptr<const TableMap> map;
    std::string problem;  // Why the rows cannot be read.
    std::map<std::string, std::shared_ptr<const RowLayout>> layouts;  // By kind and bitmaps.
  };

  static const std::shared_ptr<const RowLayout>& TakeLayout(Mapped& table, uint8_t type,
                                                            ByteReader& body);
  bool MayHideResets(const RowImages& images) const;
  void Split(Mapped& table, const Event& event, ByteReader body);
  void PassOn(const Mapped& table, const RowImages& layout, std::string_view change);
  void Invalidate(const Mapped& table, const std::string& reason);

  const Scope& scope_;
  Effects& effects_;
  std::shared_ptr<const Lineage> lineage_;
  std::shared_ptr<const Watchlist> watchlist_;
  std::unordered_map<uint64_t, Mapped> tables_;  // By the id that the log gives them for now.
  bool is_mariadb_ = false;
  std::string annotation_;
  int64_t annotated_tables_ = 0;  // How many tables have been mapped since the annotation.
};

}  // namespace tarn::connector::mysql
