#pragma once

#include <span>

#include "io/http/network.h"

namespace tarn::http {

// The first of these loads the transport library, so that local work never pays for it.
HttpReply Send(const HttpRequest& request);
S3Reply Send(const S3Access& access, const S3Request& request);

// How often to try one request, and how long to wait in between.
class Retries {
 public:
  // Whether the server was busy or out of reach, rather than against the request.
  static bool IsPassing(const Reply& reply) {
    return reply.status == 429 || (reply.is_unclear() && reply.status != 501);
  }

  // Waits before the next attempt, or says that there will be none.
  bool Wait(const Reply& reply);

 private:
  int attempts_ = 1;
};

// A server's text, made fit for a message, without any of `secrets`.
std::string Redact(std::string_view text, std::span<const std::string> secrets);

// Every byte but letters, digits and -._~
std::string PercentEncode(std::string_view text);

}  // namespace tarn::http
