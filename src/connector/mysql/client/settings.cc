#include "connector/mysql/client/settings.h"

#include <algorithm>
#include <fstream>

#include "base/error.h"
#include "base/numbers.h"
#include "base/options.h"
#include "base/text.h"

namespace tarn::connector::mysql {
namespace {

std::string OptionFileValue(std::string_view text) {
  text = Trim(text);
  const bool is_quoted = text.starts_with('"') || text.starts_with('\'');
  std::string value;
  for (size_t i = is_quoted ? 1 : 0; i < text.size() && text[i] != (is_quoted ? text[0] : '#');
       ++i) {
    constexpr std::string_view kLetters = "btnrs\\\"'";
    constexpr std::string_view kCharacters = "\b\t\n\r \\\"'";
    const size_t escape =
        text[i] == '\\' && i + 1 < text.size() ? kLetters.find(text[i + 1]) : text.npos;
    value += escape != text.npos ? kCharacters[escape] : text[i];
    i += escape != text.npos ? 1 : 0;
  }
  return is_quoted ? value : std::string(Trim(value));
}

std::string FindUsualPassword() {
  if (const char* password = std::getenv("MYSQL_PWD")) return password;
  const char* home = std::getenv("HOME");
  if (home == nullptr) return "";
  std::ifstream file(std::string(home) + "/.my.cnf");
  std::string password;
  bool is_for_clients = false;
  for (std::string line; std::getline(file, line);) {
    const std::string_view text = Trim(line);
    if (text.starts_with('[')) is_for_clients = Lower(text).starts_with("[client]");
    const size_t equals = text.find('=');
    if (is_for_clients && equals != text.npos && Trim(text.substr(0, equals)) == "password")
      password = OptionFileValue(text.substr(equals + 1));
  }
  return password;
}

void ReadParameters(std::string_view query, Settings& settings) {
  OptionMap parameters;
  for (const std::string& parameter : Split(query, '&')) {
    const size_t equals = std::min(parameter.find('='), parameter.size());
    std::string key = Lower(parameter.substr(0, equals));
    std::ranges::replace(key, '_', '-');
    if (!key.empty())
      parameters[key] = PercentDecode(parameter.substr(std::min(equals + 1, parameter.size())));
  }
  CheckOptionKeys(parameters, {"socket", "ssl-ca", "ssl-cert", "ssl-key", "ssl-mode"},
                  "a MySQL address");
  settings.socket_path = parameters["socket"];
  TlsSettings& tls = settings.tls = {.host = settings.host,
                                     .authorities_file = parameters["ssl-ca"],
                                     .certificate_file = parameters["ssl-cert"],
                                     .key_file = parameters["ssl-key"]};
  if (tls.key_file.empty()) tls.key_file = tls.certificate_file;
  settings.tls_mode =
      FindChoice<Settings::TlsMode>(parameters, "ssl-mode",
                                    {{"disabled", Settings::kDisabled},
                                     {"preferred", Settings::kPreferred},
                                     {"required", Settings::kRequired},
                                     {"verify_ca", Settings::kVerifyCa},
                                     {"verify_identity", Settings::kVerifyIdentity}})
          .value_or(tls.authorities_file.empty() ? Settings::kPreferred : Settings::kVerifyCa);
  tls.verifies_issuer = settings.tls_mode >= Settings::kVerifyCa;
  tls.verifies_host = settings.tls_mode == Settings::kVerifyIdentity;
  if (tls.verifies_issuer && tls.authorities_file.empty())
    Fail(sqlstate::kBadParameter, "To verify the server's certificate, give ssl-ca=FILE too");
}

}  // namespace

Settings Settings::From(const Address& address) {
  Settings settings{.uri = address.uri,
                    .password = address.password.empty() ? FindUsualPassword() : address.password,
                    .database = address.database};
  const std::string_view rest = std::string_view(address.uri).substr(address.uri.find("://") + 3);
  std::string_view place = rest.substr(0, rest.find_first_of("/?"));
  const size_t at = place.find('@');
  if (at == place.npos || settings.database.empty()) {
    Fail(sqlstate::kBadParameter,
         "The address {} must name a user and a database, as in mysql://user@host/shop",
         address.uri);
  }
  settings.user = PercentDecode(place.substr(0, at));
  place.remove_prefix(at + 1);
  if (const size_t colon = place.rfind(':'); colon != place.npos && !place.ends_with(']')) {
    settings.port = place.substr(colon + 1);
    place = place.substr(0, colon);
  }
  if (const int64_t port = ParseInteger(settings.port).value_or(0); port < 1 || port > UINT16_MAX)
    Fail(sqlstate::kBadParameter, "The port in {} must be a number from 1 to 65535", address.uri);
  if (place.starts_with('[') && place.ends_with(']')) place = place.substr(1, place.size() - 2);
  settings.host = place.empty() ? "localhost" : place;
  const size_t query = rest.find('?');
  ReadParameters(query != rest.npos ? rest.substr(query + 1) : "", settings);
  if ((settings.user + settings.database).find('\0') != std::string::npos)
    Fail(sqlstate::kBadParameter, "The address {} has a zero byte in a name", address.uri);
  return settings;
}

}  // namespace tarn::connector::mysql
