#pragma once

#include "io/http/network.h"

// Implements http::Network with libcurl and the AWS SDK. This folder is built as a separate shared
// library, which is loaded on first use and links none of Tarn's other code.
namespace tarn::transport {

http::HttpReply SendHttp(const http::HttpRequest& request, int64_t timeout_ms);
http::S3Reply SendS3(const http::S3Access& access, const http::S3Request& request,
                     int64_t timeout_ms);

// The path of the trusted CA certificates, or an empty string to use libcurl's default.
std::string CertificateFile();

}  // namespace tarn::transport
