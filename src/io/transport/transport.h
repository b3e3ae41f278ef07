#pragma once

#include "io/http/network.h"

// Implements net::Network on libcurl and the AWS SDK, in a library that is loaded at its first use.
// It links none of Tarn's other code.
namespace tarn::transport {

net::HttpReply SendHttp(const net::HttpRequest& request, int64_t timeout_ms);
net::S3Reply SendS3(const net::S3Access& access, const net::S3Request& request, int64_t timeout_ms);

// The file of trusted certificates; empty for libcurl's own.
std::string CertificateFile();

}  // namespace tarn::transport
