#pragma once

#include <set>

#include "connector/broker.h"
#include "encoding/avro/encoding.h"

// Reads the keys and values that serializers for a schema registry, and Kafka Connect, write.
namespace tarn::files {

// The schemas that some records name. It is thread-safe once nothing more is added.
class RecordSchemas {
 public:
  // One schema. If `problem` is set, no record of the schema can be read.
  struct Schema {
    std::string problem;
    avro::AvroSchemaPtr avro;  // Null for a JSON schema.
    std::string connect;       // The Avro schema, as Connect's JSON converter would write it.
  };

  // Whether the bytes start with a zero and a schema's id.
  static bool IsFramed(std::string_view bytes) { return bytes.size() >= 5 && bytes[0] == '\0'; }

  // `broker` must last while schemas are added.
  RecordSchemas(connector::Broker& broker, connector::Patience patience)
      : broker_(broker), patience_(std::move(patience)) {}

  // Looks up the schema that the bytes name, if they name one.
  void Add(const connector::Record::Bytes& bytes);
  // Takes the frame from the front of `bytes`. Fails with a data error if there is no usable
  // schema.
  const Schema& Take(std::string_view& bytes) const;

 private:
  connector::Broker& broker_;
  const connector::Patience patience_;
  std::map<uint32_t, Schema> schemas_;
};

// Has `read` consume the one value that `bytes` hold. Any error becomes a data error.
void ReadAvro(std::string_view bytes, const avro::AvroSchema& schema,
              const std::function<void(avro::AvroDatum&)>& read);

// Turns a key or a value of Kafka Connect's, in JSON or in Avro, into JSON. Not thread-safe.
class ConnectReader {
 public:
  // The JSON of some data, and of its schema if it has one.
  struct Message {
    std::string_view schema;
    std::string_view payload;
  };

  // `schemas` must outlive the reader.
  explicit ConnectReader(const RecordSchemas& schemas) : schemas_(schemas) {}

  // The schema lasts as long as the reader, and the payload until the next call. Fails with a data
  // error if the bytes are Avro that cannot be read.
  Message Read(std::string_view bytes);
  // Returns the names of a key's fields, or none if it is not a struct.
  std::vector<std::string> ReadFieldNames(std::string_view bytes);

 private:
  const RecordSchemas& schemas_;
  // JSON repeats its schema in every record, before the payload.
  std::set<std::string> openings_;
  const std::string* last_opening_ = nullptr;
  std::string json_;
};

}  // namespace tarn::files
