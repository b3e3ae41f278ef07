#include "format/delta/metadata/protocol.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace tarn::delta {
namespace {

// From these versions on, a table lists its features.
constexpr int kListingReader = 3;
constexpr int kListingWriter = 7;

struct Feature {
  std::string_view name;
  Use use;
  int reader_version;  // the least that it needs
  int writer_version;
};

// A feature that is not here allows nothing if readers must know it, and otherwise all but writes.
constexpr Feature kFeatures[] = {
    {"appendOnly", Use::kWrite, 1, 2},
    {"invariants", Use::kWrite, 1, 2},
    {"checkConstraints", Use::kWrite, 1, 3},
    {"changeDataFeed", Use::kWrite, 1, 4},
    {"generatedColumns", Use::kWrite, 1, 4},
    {"columnMapping", Use::kWrite, 2, 5},
    {"identityColumns", Use::kWrite, 1, 6},  // a table that has such a column takes no new rows
    {"allowColumnDefaults", Use::kWrite, 1, 7},
    {"clustering", Use::kWrite, 1, 7},  // rows are written unclustered, which is allowed
    {"domainMetadata", Use::kWrite, 1, 7},
    {"inCommitTimestamp", Use::kWrite, 1, 7},
    {"rowTracking", Use::kWrite, 1, 7},
    {"deletionVectors", Use::kWrite, 3, 7},
    {"timestampNtz", Use::kWrite, 3, 7},
    {"typeWidening", Use::kWrite, 3, 7},
    {"v2Checkpoint", Use::kWrite, 3, 7},
    {"vacuumProtocolCheck", Use::kWrite, 3, 7},
    {"variantType", Use::kWrite, 3, 7},
    {"variantShredding", Use::kWrite, 3, 7},
    {"variantType-preview", Use::kWrite, 3, 7},
    {"variantShredding-preview", Use::kWrite, 3, 7},
    {"typeWidening-preview", Use::kFeed, 3, 7},
    // Strings compare by their bytes here, so a feed could pair rows otherwise than their writer.
    {"collations", Use::kRead, 1, 7},
    {"collations-preview", Use::kRead, 1, 7},
};

const Feature* Find(std::string_view name) {
  const auto* found = std::ranges::find(kFeatures, name, &Feature::name);
  return found == std::end(kFeatures) ? nullptr : found;
}

}  // namespace

Protocol Protocol::FromJson(const Json& json) {
  Protocol protocol;
  protocol.features_.clear();
  protocol.reader_version_ = Get<int>(json, "minReaderVersion");
  protocol.writer_version_ = Get<int>(json, "minWriterVersion");
  for (const Json& name : ArrayMember(json, "readerFeatures")) {
    protocol.reader_features_.insert(As<std::string>(name, "readerFeatures"));
  }
  if (protocol.reader_version_ == 2) protocol.reader_features_.insert("columnMapping");
  protocol.features_ = protocol.reader_features_;
  for (const Json& name : ArrayMember(json, "writerFeatures")) {
    protocol.features_.insert(As<std::string>(name, "writerFeatures"));
  }
  for (const Feature& feature : kFeatures) {
    if (protocol.writer_version_ < kListingWriter && feature.reader_version == 1 &&
        feature.writer_version <= protocol.writer_version_) {
      protocol.features_.emplace(feature.name);
    }
  }
  return protocol;
}

Json Protocol::ToJson() const {
  Json json = {{"minReaderVersion", reader_version_}, {"minWriterVersion", writer_version_}};
  if (reader_version_ >= kListingReader) json["readerFeatures"] = reader_features_;
  if (writer_version_ >= kListingWriter) json["writerFeatures"] = features_;
  return json;
}

void Protocol::Check(Use use, const std::string& table_name) const {
  const char* action = use == Use::kWrite ? "Writing" : "Reading";
  if (use == Use::kFeed) action = "Reading the changes of";
  if (reader_version_ > kListingReader ||
      (use == Use::kWrite && writer_version_ > kListingWriter)) {
    Fail(sqlstate::kUnsupported,
         "{} {} is not supported: it needs Delta reader version {} and writer version {}", action,
         table_name, reader_version_, writer_version_);
  }
  // The writer's features would be read by the wrong rules, and so not kept up.
  if (use == Use::kWrite && reader_version_ == kListingReader && writer_version_ < kListingWriter) {
    Fail(sqlstate::kCorrupt,
         "{} has Delta reader version {}, which needs writer version {}, not {}", table_name,
         reader_version_, kListingWriter, writer_version_);
  }
  for (const std::string& name : features_) {
    const Use otherwise = reader_features_.contains(name) ? Use::kNothing : Use::kFeed;
    if ((Find(name) != nullptr ? Find(name)->use : otherwise) >= use) continue;
    Fail(sqlstate::kUnsupported, "{} {} is not supported: it has the Delta feature {}", action,
         table_name, Excerpt(name));
  }
}

void Protocol::Add(const std::string& feature) {
  if (Has(feature)) return;
  const Feature* known = Find(feature);
  if (known == nullptr || known->use != Use::kWrite || feature == "clustering") {
    Fail(sqlstate::kUnsupported, "The Delta feature {} cannot be added", Excerpt(feature));
  }
  if (feature == "rowTracking") Add("domainMetadata");
  if (feature.starts_with("variantShredding") && !HasInAnyForm("variantType")) Add("variantType");
  RaiseTo(known->reader_version, known->writer_version);
  features_.insert(feature);
  if (known->reader_version > 1) reader_features_.insert(feature);
}

void Protocol::RaiseTo(int reader_version, int writer_version) {
  if (reader_version > kListingReader || writer_version > kListingWriter) {
    Fail(sqlstate::kUnsupported, "Delta's versions go up to {} for readers and {} for writers",
         kListingReader, kListingWriter);
  }
  if (reader_version == 2) writer_version = std::max(writer_version, 5);
  if (reader_version == kListingReader) writer_version = kListingWriter;
  reader_version_ = std::max(reader_version_, reader_version);
  writer_version_ = std::max(writer_version_, writer_version);
  *this = FromJson(ToJson());  // which adds the features that the versions imply
}

}  // namespace tarn::delta
