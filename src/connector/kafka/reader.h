#pragma once

#include "connector/kafka/client.h"

namespace tarn::connector::kafka {

// Implements Broker::Read.
std::vector<int64_t> Read(Client& client, const Topic& topic, std::span<const OffsetRange> ranges,
                          const std::function<bool(const Record&)>& consume,
                          const Patience& patience);

}  // namespace tarn::connector::kafka
