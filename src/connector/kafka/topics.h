#pragma once

#include "connector/kafka/client.h"

// Asks a cluster about its topics. These functions implement their namesakes in Broker.
namespace tarn::connector::kafka {

std::vector<Topic> Describe(Client& client, const TopicAddress& address, const Patience& patience);
std::optional<int64_t> FindTombstoneLifetimeMs(Client& client, const Topic& topic,
                                               const Patience& patience);
std::vector<int64_t> FindOffsets(Client& client, const Topic& topic, int64_t millis,
                                 const Patience& patience);

// Returns those of the topics that exist, with their ids, and with an empty range for each
// partition.
std::vector<Topic> Identify(Client& client, std::span<const std::string> names,
                            const Patience& patience);

}  // namespace tarn::connector::kafka
