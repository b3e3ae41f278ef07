#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/limits.h"
#include "io/transport/transport.h"

namespace tarn::transport {
namespace {

size_t TakeBody(char* bytes, size_t, size_t count, void* reply) {
  std::string& body = static_cast<http::Reply*>(reply)->body;
  if (body.size() + count > limits::kMetadataBytes) return CURL_WRITEFUNC_ERROR;
  body.append(bytes, count);
  return count;
}

void TakeHeaders(CURL* curl, http::Reply& reply) {
  for (curl_header* header = nullptr;
       (header = curl_easy_nextheader(curl, CURLH_HEADER, -1, header)) != nullptr;) {
    std::string name = header->name;
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
    reply.headers[name] = header->value;
  }
}

}  // namespace

http::HttpReply SendHttp(const http::HttpRequest& request, int64_t timeout_ms) {
  // Each thread reuses one handle, which keeps its connections open.
  thread_local std::unique_ptr<CURL, void (*)(CURL*)> handle(curl_easy_init(), curl_easy_cleanup);
  CURL* curl = handle.get();
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(curl_slist_append(nullptr, "Expect:"),
                                                             curl_slist_free_all);
  for (const std::string& line : request.headers) curl_slist_append(headers.get(), line.c_str());
  http::HttpReply reply;
  std::array<char, CURL_ERROR_SIZE> error{};
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, timeout_ms);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, std::max<int64_t>(timeout_ms / 1000, 1));
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, TakeBody);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, static_cast<http::Reply*>(&reply));
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, error.data());
  if (const std::string file = CertificateFile(); !file.empty())
    curl_easy_setopt(curl, CURLOPT_CAINFO, file.c_str());
  if (request.method == "POST") {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE,
                     static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.data());
  } else if (request.method == "HEAD") {
    curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
  } else {
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  }
  // If a reused connection dies, libcurl silently resends the request, which is unsafe for a write.
  if (!request.only_reads()) curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, 1L);

  const CURLcode code = curl_easy_perform(curl);
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  if (code == CURLE_OK) {
    reply.status = static_cast<int>(status);
    TakeHeaders(curl, reply);
  } else {
    reply.message = error[0] != '\0' ? error.data() : curl_easy_strerror(code);
    reply.was_sent = code != CURLE_COULDNT_CONNECT && code != CURLE_COULDNT_RESOLVE_HOST &&
                     code != CURLE_PEER_FAILED_VERIFICATION && code != CURLE_SSL_CONNECT_ERROR &&
                     code != CURLE_URL_MALFORMAT;
  }
  curl_easy_reset(curl);
  return reply;
}

}  // namespace tarn::transport
