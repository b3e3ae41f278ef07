#include "format/delta/metadata/protocol.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace tarn::delta {
namespace {

// From these versions on, the protocol lists its table features by name.
constexpr int kFeaturesReader = 3;
constexpr int kFeaturesWriter = 7;

// A table feature that Tarn knows, and the lowest protocol versions that the feature needs.
struct Feature {
  std::string_view name;
  SupportLevel level;
  int reader_version;
  int writer_version;
};

// An unknown reader feature makes a table unreadable. An unknown writer feature only prevents
// writes.
constexpr Feature kFeatures[] = {
    {"appendOnly", SupportLevel::kWrite, 1, 2},
    {"invariants", SupportLevel::kWrite, 1, 2},
    {"checkConstraints", SupportLevel::kWrite, 1, 3},
    {"changeDataFeed", SupportLevel::kWrite, 1, 4},
    {"generatedColumns", SupportLevel::kWrite, 1, 4},
    {"columnMapping", SupportLevel::kWrite, 2, 5},
    // A table that has an identity column takes no new rows.
    {"identityColumns", SupportLevel::kWrite, 1, 6},
    {"allowColumnDefaults", SupportLevel::kWrite, 1, 7},
    // Tarn writes rows unclustered, which the protocol allows.
    {"clustering", SupportLevel::kWrite, 1, 7},
    {"domainMetadata", SupportLevel::kWrite, 1, 7},
    {"inCommitTimestamp", SupportLevel::kWrite, 1, 7},
    {"rowTracking", SupportLevel::kWrite, 1, 7},
    {"deletionVectors", SupportLevel::kWrite, 3, 7},
    {"timestampNtz", SupportLevel::kWrite, 3, 7},
    {"typeWidening", SupportLevel::kWrite, 3, 7},
    {"v2Checkpoint", SupportLevel::kWrite, 3, 7},
    {"vacuumProtocolCheck", SupportLevel::kWrite, 3, 7},
    {"variantType", SupportLevel::kWrite, 3, 7},
    {"variantShredding", SupportLevel::kWrite, 3, 7},
    {"variantType-preview", SupportLevel::kWrite, 3, 7},
    {"variantShredding-preview", SupportLevel::kWrite, 3, 7},
    {"typeWidening-preview", SupportLevel::kFeed, 3, 7},
    // Tarn compares strings by bytes, so a change feed could pair rows differently from their
    // writer.
    {"collations", SupportLevel::kRead, 1, 7},
    {"collations-preview", SupportLevel::kRead, 1, 7},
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
    if (protocol.writer_version_ < kFeaturesWriter && feature.reader_version == 1 &&
        feature.writer_version <= protocol.writer_version_) {
      protocol.features_.emplace(feature.name);
    }
  }
  return protocol;
}

Json Protocol::ToJson() const {
  Json json = {{"minReaderVersion", reader_version_}, {"minWriterVersion", writer_version_}};
  if (reader_version_ >= kFeaturesReader) json["readerFeatures"] = reader_features_;
  if (writer_version_ >= kFeaturesWriter) json["writerFeatures"] = features_;
  return json;
}

void Protocol::Check(SupportLevel level, const std::string& table_name) const {
  const char* action = level == SupportLevel::kWrite ? "Writing" : "Reading";
  if (level == SupportLevel::kFeed) action = "Reading the changes of";
  if (reader_version_ > kFeaturesReader ||
      (level == SupportLevel::kWrite && writer_version_ > kFeaturesWriter)) {
    Fail(sqlstate::kUnsupported,
         "{} {} is not supported: it needs Delta reader version {} and writer version {}", action,
         table_name, reader_version_, writer_version_);
  }
  // Such a protocol is invalid. Its writer features would be read by the legacy rules, and so would
  // not be honoured.
  if (level == SupportLevel::kWrite && reader_version_ == kFeaturesReader &&
      writer_version_ < kFeaturesWriter) {
    Fail(sqlstate::kCorrupt,
         "{} has Delta reader version {}, which needs writer version {}, not {}", table_name,
         reader_version_, kFeaturesWriter, writer_version_);
  }
  for (const std::string& name : features_) {
    const SupportLevel otherwise =
        reader_features_.contains(name) ? SupportLevel::kNothing : SupportLevel::kFeed;
    if ((Find(name) != nullptr ? Find(name)->level : otherwise) >= level) continue;
    Fail(sqlstate::kUnsupported, "{} {} is not supported: it has the Delta feature {}", action,
         table_name, Excerpt(name));
  }
}

void Protocol::Add(const std::string& feature) {
  if (Has(feature)) return;
  const Feature* known = Find(feature);
  if (known == nullptr || known->level != SupportLevel::kWrite || feature == "clustering") {
    Fail(sqlstate::kUnsupported, "The Delta feature {} cannot be added", Excerpt(feature));
  }
  if (feature == "rowTracking") Add("domainMetadata");
  if (feature.starts_with("variantShredding") && !HasInAnyForm("variantType")) Add("variantType");
  RaiseTo(known->reader_version, known->writer_version);
  features_.insert(feature);
  if (known->reader_version > 1) reader_features_.insert(feature);
}

void Protocol::RaiseTo(int reader_version, int writer_version) {
  if (reader_version > kFeaturesReader || writer_version > kFeaturesWriter) {
    Fail(sqlstate::kUnsupported, "Delta's versions go up to {} for readers and {} for writers",
         kFeaturesReader, kFeaturesWriter);
  }
  if (reader_version == 2) writer_version = std::max(writer_version, 5);
  if (reader_version == kFeaturesReader) writer_version = kFeaturesWriter;
  reader_version_ = std::max(reader_version_, reader_version);
  writer_version_ = std::max(writer_version_, writer_version);
  *this = FromJson(ToJson());  // Parsing adds the features that the versions imply.
}

}  // namespace tarn::delta
