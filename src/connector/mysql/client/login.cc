#include "connector/mysql/client/login.h"

#include "base/text.h"
#include "connector/mysql/wire.h"

namespace tarn::connector::mysql {
namespace {

constexpr uint32_t kLongPassword = 1;
constexpr uint32_t kConnectWithDatabase = 1 << 3;
constexpr uint32_t kProtocol41 = 1 << 9;
constexpr uint32_t kTls = 1 << 11;
constexpr uint32_t kTransactions = 1 << 13;
constexpr uint32_t kSecureConnection = 1 << 15;
constexpr uint32_t kPluginAuth = 1 << 19;

constexpr std::string_view kNative = "mysql_native_password";
constexpr std::string_view kCachingSha2 = "caching_sha2_password";
constexpr size_t kNonceBytes = 20;

// The server's first packet.
struct Greeting {
  std::string version;
  uint32_t capabilities = 0;
  std::string nonce;
  std::string plugin;
};

Greeting ReadGreeting(Channel& channel) {
  constexpr uint8_t kProtocolVersion = 10;
  constexpr size_t kShortestBytes = 40;
  const std::string_view packet = channel.Read();
  ServerError::Check(channel, packet);
  ByteReader reader(packet);
  if (packet.size() < kShortestBytes || reader.Little<uint8_t>() != kProtocolVersion)
    channel.FailLost("the server does not speak MySQL's protocol");
  Greeting greeting{.version = AsText(TakeTerminated(reader))};
  reader.Take(4);  // Skips the connection's id.
  greeting.nonce = reader.Take(9).substr(0, 8);
  greeting.capabilities = reader.Little<uint16_t>();
  reader.Take(3);  // Skips the character set and the status.
  greeting.capabilities |= uint32_t{reader.Little<uint16_t>()} << 16;
  const auto nonce_size = reader.Little<uint8_t>();
  reader.Take(10);
  greeting.nonce += reader.Take(std::max(13, nonce_size - 8)).substr(0, kNonceBytes - 8);
  greeting.plugin = TakeTerminated(reader);
  return greeting;
}

std::string Xor(std::string bytes, std::string_view mask) {
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] ^= mask[i % mask.size()];
  return bytes;
}

// One exchange with one of the server's authentication plugins.
struct Exchange {
  std::string First() const {
    const Crypto& crypto = TheCrypto();
    if (password().empty()) return "";
    if (plugin == kNative) {
      const std::string hash = crypto.sha1(password());
      return Xor(hash, crypto.sha1(nonce + crypto.sha1(hash)));
    }
    if (plugin == kCachingSha2) {
      const std::string hash = crypto.sha256(password());
      return Xor(hash, crypto.sha256(crypto.sha256(hash) + nonce));
    }
    if (plugin == "sha256_password") return PasswordOr("\1");
    if (plugin == "mysql_clear_password") {
      if (channel.settings().tls.verifies_issuer) return password() + '\0';
      channel.FailLost("the server asks for the password itself, which needs ssl-ca=FILE");
    }
    channel.FailLost(
        Format("the user logs in with {}, but Tarn has only {}, {}, sha256_password and "
               "mysql_clear_password",
               Excerpt(plugin), kCachingSha2, kNative));
  }

  std::optional<std::string> Next(std::string_view data) const {
    constexpr std::string_view kWasCached = "\3";
    constexpr std::string_view kNeedsPassword = "\4";
    // MySQL puts this byte before all data, and MariaDB only where the data could be misread.
    if (data.starts_with('\1')) data.remove_prefix(1);
    if (data == kWasCached) return std::nullopt;
    if (data == kNeedsPassword) return PasswordOr("\2");
    std::string cipher = TheCrypto().encrypt(data, Xor(password() + '\0', nonce));
    if (cipher.empty()) channel.FailLost("the server's public key cannot encrypt the password");
    return cipher;
  }

  // Over a channel that others could read, the client first asks for the server's public key.
  std::string PasswordOr(const char* key_request) const {
    const bool is_private = channel.is_encrypted() ||
                            (plugin == kCachingSha2 && !channel.settings().socket_path.empty());
    return is_private ? password() + '\0' : key_request;
  }

  const std::string& password() const { return channel.settings().password; }

  const Channel& channel;
  std::string plugin;
  std::string nonce;
};

std::string_view StateOfCode(int code) {
  switch (code) {
    case 1044:  // A database,
    case 1142:  // a table,
    case 1143:  // a column,
    case 1227:  // or an operation is denied.
      return sqlstate::kPermission;
    case 1049:
      return sqlstate::kNoDatabase;
    case 1054:  // A column is unknown,
    case 1146:  // or a table,
    case 1176:  // or an index,
    case 1412:  // or a table is newer than the snapshot.
      return sqlstate::kMustCopy;
    case 1205:  // A lock was not granted in time,
    case 1213:  // or would have made a deadlock.
      return sqlstate::kLockTimeout;
    case 1040:  // There are too many connections.
    case 1045:  // The password is wrong.
    case 1053:  // The server is shutting down.
    case 1236:  // The server cannot go on sending its log.
    case 1317:  // The query,
    case 1927:  // or the connection, was killed.
    case 4031:  // The connection was idle for too long.
      return sqlstate::kConnectionFailed;
    default:
      return sqlstate::kBadState;
  }
}

}  // namespace

void ServerError::Check(const Channel& channel, std::string_view packet) {
  if (!packet.starts_with('\xFF')) return;
  ByteReader reader(packet.substr(1));
  const int code = reader.Little<uint16_t>();
  std::string_view message = TakeRest(reader);
  constexpr size_t kStateBytes = 6;
  if (message.starts_with('#')) message.remove_prefix(std::min(kStateBytes, message.size()));
  while (message.ends_with('.')) message.remove_suffix(1);
  throw ServerError(StateOfCode(code),
                    Format("{} says: {}", channel.settings().uri, AsText(message)), code);
}

std::string LogIn(Channel& channel) {
  constexpr uint8_t kUtf8mb4 = 45;
  const Settings& settings = channel.settings();
  const Greeting greeting = ReadGreeting(channel);
  const bool offers_tls = (greeting.capabilities & kTls) != 0;
  if (!offers_tls && settings.tls_mode >= Settings::kRequired)
    channel.FailLost("the server does not offer TLS");
  const bool uses_tls = offers_tls && settings.tls_mode != Settings::kDisabled &&
                        (settings.socket_path.empty() || settings.tls_mode != Settings::kPreferred);
  std::string response;
  AppendLittle(response, kLongPassword | kConnectWithDatabase | kProtocol41 | kTransactions |
                             kSecureConnection | kPluginAuth | (uses_tls ? kTls : 0));
  AppendLittle(response, uint32_t{1} << 30);  // The longest packet.
  AppendLittle(response, kUtf8mb4);
  response.append(23, '\0');
  if (uses_tls) {
    channel.Write(response);
    channel.StartTls();
  }
  // The server asks for another plugin if the user has one.
  Exchange exchange{.channel = channel,
                    .plugin = std::string(greeting.plugin == kNative ? kNative : kCachingSha2),
                    .nonce = greeting.nonce};
  const std::string proof = exchange.First();
  channel.Write(response + settings.user + '\0' + static_cast<char>(proof.size()) + proof +
                settings.database + '\0' + exchange.plugin + '\0');
  for (std::string_view packet; !(packet = channel.Read()).starts_with('\0');) {
    ServerError::Check(channel, packet);
    ByteReader reader(packet);
    if (reader.Little<uint8_t>() == 0xFE) {
      exchange.plugin = TakeTerminated(reader);
      if (reader.remaining() >= kNonceBytes) exchange.nonce = reader.Take(kNonceBytes);
      channel.Write(exchange.First());
    } else if (const std::optional<std::string> reply = exchange.Next(packet)) {
      channel.Write(*reply);
    }
  }
  channel.EndLogin();
  return greeting.version;
}

}  // namespace tarn::connector::mysql
