#pragma once

#include "base/json.h"
#include "encoding/avro/encoding.h"
#include "format/table/files/partition.h"

// Reads and writes a manifest entry's partition, which is an Avro record.
namespace tarn::iceberg {

Json PartitionAvroSchema(const table::PartitionSpec& spec);
table::Partition ReadPartition(avro::AvroDatum& record, const table::PartitionSpec& spec);
void WritePartition(const table::Partition& partition, const table::PartitionSpec& spec,
                    avro::AvroEncoder& out);

}  // namespace tarn::iceberg
