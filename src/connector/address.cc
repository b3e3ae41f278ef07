#include "connector/address.h"

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace tarn::connector {

Address Address::Parse(std::string_view text) {
  constexpr std::string_view kSeparator = "://";
  const size_t scheme_end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz");
  if (scheme_end == text.npos || !text.substr(scheme_end).starts_with(kSeparator) ||
      HasControlCharacter(text))
    Fail(sqlstate::kBadParameter, "A replica's source is a URI, as in postgresql://user@host/shop");
  Address address{.scheme = std::string(text.substr(0, scheme_end))};
  address.uri = address.scheme + std::string(kSeparator);
  text.remove_prefix(address.uri.size());

  if (const size_t at = text.find_first_of("@/"); at != text.npos && text[at] == '@') {
    const size_t colon = std::min(text.find(':'), at);
    if (colon < at) address.password = PercentDecode(text.substr(colon + 1, at - colon - 1));
    address.uri += Format("{}@", text.substr(0, colon));
    text.remove_prefix(at + 1);
  }
  const std::string_view place = text.substr(0, text.find('?'));
  // The rest of such a password would be taken for the host, which errors show.
  const auto refuse_at_sign = [](std::string_view part) {
    if (part.find('@') != part.npos)
      Fail(sqlstate::kBadParameter, "In the source's URI, write @ as %40, and / as %2F");
  };
  refuse_at_sign(place);
  address.uri += place;
  if (const size_t slash = place.find('/'); slash != place.npos)
    address.database = PercentDecode(place.substr(slash + 1));
  if (place.size() == text.size()) return address;

  std::vector<std::string> kept;
  for (const std::string& parameter : Split(text.substr(place.size() + 1), '&')) {
    const size_t equals = std::min(parameter.find('='), parameter.size());
    const std::string key = Lower(PercentDecode(parameter.substr(0, equals)));
    const std::string value =
        PercentDecode(parameter.substr(std::min(equals + 1, parameter.size())));
    refuse_at_sign(key);
    if (key == "dbname") address.database = value;
    if (key == "password") {
      address.password = value;
    } else if (key.ends_with("password") || key.ends_with("secret") || key.ends_with("_key")) {
      Fail(sqlstate::kBadParameter,
           "The source's URI is stored, so its only secret can be the password. Put any other in "
           "the client's own files.");
    } else {
      kept.push_back(parameter);
    }
  }
  if (!kept.empty()) address.uri += "?" + Join(kept, "&");
  return address;
}

}  // namespace tarn::connector
