#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

struct sqlite3;

namespace tarn::catalog {

// A connection to one SQLite file. Not thread-safe.
class Sqlite {
 public:
  using Row = std::vector<std::string>;
  using Parameters = std::initializer_list<std::optional<std::string>>;

  explicit Sqlite(const std::string& path);

  // Runs one statement, and gives its rows as text. A null is empty.
  std::vector<Row> Query(const char* sql, Parameters parameters = {});

  // Holds the write lock, and rolls back unless committed.
  class Transaction {
   public:
    explicit Transaction(Sqlite& db) : db_(db) { db_.Query("BEGIN IMMEDIATE"); }
    Transaction(const Transaction&) = delete;
    Transaction& operator=(const Transaction&) = delete;
    ~Transaction();

    // Fails with kCommitUnknown where the error may have come after the commit point.
    void Commit();

   private:
    Sqlite& db_;
  };

 private:
  struct Close {
    void operator()(sqlite3* db) const;
  };

  [[noreturn]] void FailLast() const;

  std::string path_;
  std::unique_ptr<sqlite3, Close> db_;
};

}  // namespace tarn::catalog
