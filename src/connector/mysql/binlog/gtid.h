#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace tarn::connector::mysql {

// The global id of a transaction, which is the same on every server that has the transaction.
struct Gtid {
  std::string ToString() const;

  // MySQL's is a server's UUID, which a colon and a tag may follow. MariaDB's is a domain.
  std::string source;
  uint64_t number = 0;
  std::optional<uint32_t> server_id;  // Only MariaDB has this.
};

// A set of transactions. MySQL's has ranges of numbers for each source. MariaDB's has only the last
// transaction of each domain, and only a server can say which came before that one.
class GtidSet {
 public:
  // Reads either server's notation.
  static GtidSet Parse(std::string_view text);
  std::string Print() const;
  // Returns the form that MySQL's request for the log takes.
  std::string Encode() const;

  void Add(const Gtid& gtid);
  // Never true of MariaDB's transactions.
  bool Contains(const Gtid& gtid) const;
  // For MariaDB, compares only which domains there are.
  bool Includes(const GtidSet& other) const;

 private:
  using Ranges = std::map<uint64_t, uint64_t>;  // The last number of each range, by the first.

  static bool Covers(const Ranges& ranges, uint64_t first, uint64_t last);
  static void AddRange(Ranges& ranges, uint64_t first, uint64_t last);

  std::map<std::string, Ranges> sources_;
  std::map<std::string, Gtid> domains_;
};

}  // namespace tarn::connector::mysql
