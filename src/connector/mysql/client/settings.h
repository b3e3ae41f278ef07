#pragma once

#include "connector/address.h"
#include "connector/mysql/client/crypto.h"

namespace tarn::connector::mysql {

// Where a server is, and how to log in to it.
struct Settings {
  enum TlsMode : uint8_t { kDisabled, kPreferred, kRequired, kVerifyCa, kVerifyIdentity };

  // A password that the address lacks comes from MYSQL_PWD, or else from ~/.my.cnf.
  static Settings From(const Address& address);

  std::string uri;  // For messages.
  std::string host;
  std::string port = "3306";
  std::string socket_path;  // If set, it takes the place of the host and the port.
  std::string user;
  std::string password;
  std::string database;
  TlsMode tls_mode = kPreferred;
  TlsSettings tls;
};

}  // namespace tarn::connector::mysql
