#pragma once

#include "io/http/network.h"

// Implements http::Network on libcurl and the AWS SDK, in a library that is loaded at its first
// use. It links none of Tarn's other code.
namespace tarn::transport {

http::HttpReply SendHttp(const http::HttpRequest& request, int64_t timeout_ms);
http::S3Reply SendS3(const http::S3Access& access, const http::S3Request& request,
                     int64_t timeout_ms);

// The file of trusted certificates; empty for libcurl's own.
std::string CertificateFile();

}  // namespace tarn::transport
