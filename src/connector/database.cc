#include "connector/database.h"

#include "base/error.h"
#include "base/text.h"
#include "connector/mysql/mysql.h"
#include "connector/postgres/postgres.h"

namespace tarn::connector {
namespace {

struct Connector {
  std::string_view scheme;
  std::vector<std::string> (*options)();
  std::unique_ptr<Database> (*connect)(const Access&);
};

constexpr Connector kConnectors[] = {{"postgresql", postgres::Options, postgres::Connect},
                                     {"postgres", postgres::Options, postgres::Connect},
                                     {"mysql", mysql::Options, mysql::Connect},
                                     {"mariadb", mysql::Options, mysql::Connect}};

const Connector& ConnectorOf(const Address& address) {
  for (const Connector& connector : kConnectors) {
    if (connector.scheme == address.scheme) return connector;
  }
  Fail(sqlstate::kUnsupported,
       "A replica's source starts with postgresql://, mysql:// or kafka://, not with {}://",
       Excerpt(address.scheme));
}

}  // namespace

std::vector<std::string> OptionsFor(const Address& address) {
  return ConnectorOf(address).options();
}

std::unique_ptr<Database> Connect(const Access& access) {
  return ConnectorOf(access.address).connect(access);
}

}  // namespace tarn::connector
