// The table of fuzz targets.

#include "fuzz/targets.h"

namespace tarn::fuzz {

const std::map<std::string, Target>& Targets() {
  static const std::map<std::string, Target> kTargets = {
      {"avro", {Avro}},
      {"binlog", {Binlog, BinlogSeeds}},
      {"delta", {Delta, DeltaSeeds}},
      {"footer", {Footer, FooterSeeds}},
      {"iceberg", {Iceberg, IcebergSeeds}},
      {"messages", {Messages, MessageSeeds}},
      {"pgoutput", {PgOutput, PgOutputSeeds}},
      {"schemas", {Schemas, SchemaSeeds}},
      {"text", {Text}},
      {"variant", {Variant}},
      {"vectors", {Vectors, VectorSeeds}},
      {"wire", {WireValues}},
  };
  return kTargets;
}

}  // namespace tarn::fuzz
