#pragma once

#include <span>

#include "io/http/network.h"

// How the rest of Tarn sends HTTP and S3 requests.
namespace tarn::http {

// Sends one request, without retries. The first call loads the transport library, so a process that
// only uses local files never pays for loading it.
HttpReply Send(const HttpRequest& request);
S3Reply Send(const S3Access& access, const S3Request& request);

// Counts the attempts at one request, and backs off exponentially between them.
class Retries {
 public:
  // Whether the server was busy or unreachable, as opposed to rejecting the request.
  static bool IsRetryable(const Reply& reply) {
    return reply.status == 429 || (reply.is_ambiguous() && reply.status != 501);
  }

  // Sleeps before the next attempt, and honours Retry-After. Returns false at once if no attempts
  // are left.
  bool Wait(const Reply& reply);

 private:
  int attempts_ = 1;
};

// Makes a server's text fit for a message: short, on one line, and with `secrets` masked.
std::string Redact(std::string_view text, std::span<const std::string> secrets);

// Percent-encodes every byte except letters, digits and -._~
std::string PercentEncode(std::string_view text);

}  // namespace tarn::http
