#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

struct sqlite3;

namespace tarn::catalog {

// A connection to one SQLite file, which is created if it is missing. Not thread-safe.
class Sqlite {
 public:
  using Row = std::vector<std::string>;
  using Parameters = std::initializer_list<std::optional<std::string>>;

  explicit Sqlite(const std::string& path);

  // Runs one statement, and returns its rows as text. A null becomes an empty string.
  std::vector<Row> Query(const char* sql, Parameters parameters = {});

  // A transaction that takes the write lock at once, and that rolls back when it is destroyed
  // uncommitted.
  class Transaction {
   public:
    explicit Transaction(Sqlite& db) : db_(db) { db_.Query("BEGIN IMMEDIATE"); }
    Transaction(const Transaction&) = delete;
    Transaction& operator=(const Transaction&) = delete;
    ~Transaction();

    // Fails with kCommitUnknown if an error may have come after the commit point.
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
