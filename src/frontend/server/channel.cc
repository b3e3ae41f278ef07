#include "frontend/server/channel.h"

#include <array>
#include <utility>

#include "base/text.h"
#include "encoding/pgwire/message.h"

namespace tarn::server {
namespace {

void PutReport(std::string& out, char type, const char* severity, std::string_view state,
               std::string_view text, const char* routine) {
  const auto field = [&](char code, std::string_view value) {
    out += code;
    pgwire::PutText(out, value);
  };
  pgwire::PutMessage(out, type, [&] {
    field('S', severity);
    field('V', severity);
    field('C', state);
    field('M', AsText(text));
    if (routine != nullptr) field('R', routine);
    out += '\0';
  });
}

}  // namespace

// The result grows only as bytes arrive, so a false length cannot make the server allocate memory.
std::string Channel::Take(size_t count, Deadline deadline) {
  std::string bytes;
  while (bytes.size() < count) {
    if (!has_unread()) {
      std::array<char, kBufferBytes> buffer;
      in_.assign(buffer.data(), socket_.ReadSome(buffer, deadline));
      read_ = 0;
    }
    const size_t before = bytes.size();
    bytes.append(in_, read_, count - before);
    read_ += bytes.size() - before;
  }
  return bytes;
}

std::string Channel::ReceiveBody(size_t max_bytes, Deadline deadline) {
  const auto size = pgwire::WireReader(Take(4, deadline)).Get<uint32_t>();
  if (size < 4) Fail(sqlstate::kProtocol, "Malformed message: its length is {}", size);
  if (size - 4 > max_bytes) {
    Fail(sqlstate::kLimit, "A message of {} bytes is larger than the limit of {}", size - 4,
         max_bytes);
  }
  return Take(size - 4, deadline);
}

Message Channel::Receive(size_t max_bytes, Deadline deadline) {
  const char type = Take(1, deadline)[0];
  return {type, ReceiveBody(max_bytes, deadline)};
}

void Channel::Flush() {
  try {
    socket_.Write(out_, write_timeout_ms_);
  } catch (const Hangup&) {
    throw Hangup(false);  // part of a message may have been sent, so no error can follow
  }
  out_.clear();
  if (out_.capacity() > 4 * kBufferBytes) out_.shrink_to_fit();
}

void Channel::PutError(const char* severity, const Error& error, const char* routine) {
  ++traffic_.errors;
  PutReport(out_, 'E', severity, error.sqlstate(), error.message(), routine);
}

void Channel::PutNotice(const std::string& text, bool is_warning) {
  PutReport(out_, 'N', is_warning ? "WARNING" : "NOTICE", is_warning ? "01000" : "00000", text,
            nullptr);
}

}  // namespace tarn::server
