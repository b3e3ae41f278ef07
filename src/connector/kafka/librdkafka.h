#pragma once

#include <librdkafka/rdkafka.h>

namespace tarn::connector::kafka {

#define TARN_RDKAFKA_FUNCTIONS(APPLY)              \
  APPLY(rd_kafka_AdminOptions_destroy)             \
  APPLY(rd_kafka_AdminOptions_new)                 \
  APPLY(rd_kafka_AdminOptions_set_request_timeout) \
  APPLY(rd_kafka_ConfigEntry_name)                 \
  APPLY(rd_kafka_ConfigEntry_value)                \
  APPLY(rd_kafka_ConfigResource_configs)           \
  APPLY(rd_kafka_ConfigResource_destroy)           \
  APPLY(rd_kafka_ConfigResource_new)               \
  APPLY(rd_kafka_DescribeConfigs)                  \
  APPLY(rd_kafka_DescribeConfigs_result_resources) \
  APPLY(rd_kafka_DescribeTopics)                   \
  APPLY(rd_kafka_DescribeTopics_result_topics)     \
  APPLY(rd_kafka_TopicCollection_destroy)          \
  APPLY(rd_kafka_TopicCollection_of_topic_names)   \
  APPLY(rd_kafka_TopicDescription_error)           \
  APPLY(rd_kafka_TopicDescription_name)            \
  APPLY(rd_kafka_TopicDescription_partitions)      \
  APPLY(rd_kafka_TopicDescription_topic_id)        \
  APPLY(rd_kafka_Uuid_base64str)                   \
  APPLY(rd_kafka_conf_destroy)                     \
  APPLY(rd_kafka_conf_new)                         \
  APPLY(rd_kafka_conf_set)                         \
  APPLY(rd_kafka_conf_set_error_cb)                \
  APPLY(rd_kafka_conf_set_log_cb)                  \
  APPLY(rd_kafka_conf_set_opaque)                  \
  APPLY(rd_kafka_consume)                          \
  APPLY(rd_kafka_consume_start)                    \
  APPLY(rd_kafka_consume_stop)                     \
  APPLY(rd_kafka_destroy)                          \
  APPLY(rd_kafka_err2str)                          \
  APPLY(rd_kafka_error_code)                       \
  APPLY(rd_kafka_event_DescribeConfigs_result)     \
  APPLY(rd_kafka_event_DescribeTopics_result)      \
  APPLY(rd_kafka_event_destroy)                    \
  APPLY(rd_kafka_event_error)                      \
  APPLY(rd_kafka_header_get_all)                   \
  APPLY(rd_kafka_last_error)                       \
  APPLY(rd_kafka_message_destroy)                  \
  APPLY(rd_kafka_message_headers)                  \
  APPLY(rd_kafka_message_leader_epoch)             \
  APPLY(rd_kafka_message_timestamp)                \
  APPLY(rd_kafka_metadata)                         \
  APPLY(rd_kafka_metadata_destroy)                 \
  APPLY(rd_kafka_new)                              \
  APPLY(rd_kafka_offsets_for_times)                \
  APPLY(rd_kafka_poll)                             \
  APPLY(rd_kafka_queue_destroy)                    \
  APPLY(rd_kafka_queue_new)                        \
  APPLY(rd_kafka_queue_poll)                       \
  APPLY(rd_kafka_topic_destroy)                    \
  APPLY(rd_kafka_topic_new)                        \
  APPLY(rd_kafka_topic_partition_list_add)         \
  APPLY(rd_kafka_topic_partition_list_destroy)     \
  APPLY(rd_kafka_topic_partition_list_new)

// The functions of librdkafka that Tarn calls. Loading it would slow the start of every statement,
// so only a small library of Tarn's links it, and is loaded at the first connection.
struct Librdkafka {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name
#define TARN_RDKAFKA_MEMBER(name) decltype(&::name) name = nullptr;
  TARN_RDKAFKA_FUNCTIONS(TARN_RDKAFKA_MEMBER)
#undef TARN_RDKAFKA_MEMBER
};

}  // namespace tarn::connector::kafka

// The entry point of libtarn_rdkafka.so.
extern "C" const tarn::connector::kafka::Librdkafka* TarnLibrdkafka();
