#pragma once

#include "connector/broker.h"

// The connector for Kafka, on librdkafka.
namespace tarn::connector::kafka {

std::vector<std::string> Options();
std::unique_ptr<Broker> Open(const std::string& servers, const OptionMap& options);

}  // namespace tarn::connector::kafka
