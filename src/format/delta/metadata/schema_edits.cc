#include "format/delta/metadata/schema_edits.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/sql_tokens.h"
#include "base/text.h"
#include "format/delta/metadata/defaults.h"
#include "format/delta/metadata/settings.h"
#include "format/table/schema/evolution.h"

namespace tarn::delta {
namespace {

using table::Field;
using table::TypeId;

[[noreturn]] void FailMissingFeature(const std::string& what, std::string_view key,
                                     std::string_view value) {
  Fail(sqlstate::kUnsupported,
       "{} needs a Delta feature that the table lacks, and that older engines may not know. "
       "ALTER TABLE ... SET TBLPROPERTIES ('{}' = '{}') allows it.",
       what, key, value);
}

bool NameNeedsMapping(const Field& field) {
  return field.name.find_first_of(" ,;{}()\n\t=") != std::string::npos;
}

// The table feature that a column of this type needs, or null.
const char* FeatureOf(TypeId type) {
  return type == TypeId::kTimestamp ? "timestampNtz"
         : type == TypeId::kVariant ? "variantType"
                                    : nullptr;
}

// Implements WriteSchema: checks each field against the table's features, and builds the field's
// "metadata".
class SchemaWriter {
 public:
  SchemaWriter(const DeltaMetadata& base, const SchemaChangeOptions& options, DeltaMetadata& next)
      : base_(base), options_(options), next_(next) {}

  void Write(const table::Schema& schema) {
    table::ForEachField(base_.schema.fields,
                        [&](const Field& field) { before_[field.id] = &field; });
    table::ForEachField(schema.fields, [&](const Field& field) { Check(field); });
    table::ForEachField(base_.schema.fields, [&](const Field& field) {
      const bool is_dropped = base_.annotations.contains(field.id) &&
                              table::FindById(schema.fields, field.id) == nullptr;
      if (is_dropped && options_.restored == nullptr)
        NeedMapping(Format("Dropping '{}'", field.name));
    });
    last_id_ = ParseInteger(next_.Property(kLastIdKey).value_or("")).value_or(0);
    const Annotations& user_types =
        (options_.restored != nullptr ? *options_.restored : base_).user_types;
    next_.action["schemaString"] = SchemaToJson(schema, user_types, [&](const Field& field) {
                                     return Annotate(field);
                                   }).dump();
    if (next_.is_mapped()) next_.properties[kLastIdKey] = std::to_string(last_id_);
  }

 private:
  const Field* Before(const Field& field) const {
    const auto found = before_.find(field.id);
    return found == before_.end() ? nullptr : found->second;
  }

  void NeedMapping(const std::string& what) const {
    if (!next_.is_mapped()) FailMissingFeature(what, kMappingKey, "name");
  }

  void Need(const std::string& feature, const std::string& what) {
    if (next_.protocol.HasInAnyForm(feature)) return;
    if (!options_.may_add_features)
      FailMissingFeature(what, "delta.feature." + feature, "supported");
    next_.protocol.Add(feature);
  }

  void Check(const Field& field) {
    const Field* before = Before(field);
    const std::string column = Format("Column '{}'", field.name);
    if (before != nullptr && base_.user_types.contains(field.id) && field.type != before->type)
      Fail(sqlstate::kUnsupported, "{} has a type that a Spark class defines, and cannot change",
           column);
    if (field.StoredName() != field.name) NeedMapping(Format("Renaming '{}'", field.StoredName()));
    if (before == nullptr && NameNeedsMapping(field))
      NeedMapping(Format("The name '{}'", field.name));
    if (const char* feature = FeatureOf(field.type.id)) {
      Need(feature, column + (field.type.id == TypeId::kVariant ? ", a VARIANT,"
                                                                : ", a TIMESTAMP without a zone,"));
    }
    if (before == nullptr && field.required && field.name != "key")
      Need("invariants", column + ", being NOT NULL,");
    if (!table::IsNull(field.write_default))
      Need("allowColumnDefaults", column + ", having a default,");
    if (!table::IsNull(field.initial_default)) {
      Fail(sqlstate::kUnsupported,
           "Delta cannot give existing rows a default. Add '{}' without a default, then use "
           "ALTER COLUMN ... SET DEFAULT.",
           field.name);
    }
  }

  // Refuses to widen a column that a constraint or a generated column depends on. A wider type can
  // change the expression's result, so that stored rows would break the rule.
  void CheckNoRuleReads(const Field& field) const {
    const auto reads = [&](const std::string& sql) {
      return std::ranges::any_of(
          TokenizeSql(sql, SIZE_MAX, SqlStrings::kSpark),
          [&](const SqlToken& token) { return EqualsFolded(token.Name(), field.name); });
    };
    const table::Settings settings = ReadSettings(next_, "");
    for (const auto& [name, sql] : settings.checks) {
      if (!reads(sql)) continue;
      Fail(sqlstate::kUnsupported,
           "Column '{}' cannot be widened under the constraint '{}', {}. "
           "Drop the constraint first, and add it again afterwards.",
           field.name, name, sql);
    }
    for (const auto& [id, sql] : settings.generated) {
      if (id != field.id && !reads(sql)) continue;
      Fail(sqlstate::kUnsupported, "Column '{}' cannot be widened, since '{}' is generated as {}",
           field.name, before_.at(id)->name, sql);
    }
  }

  void RecordWidening(const table::Type& from, const table::Type& to, const std::string& path,
                      const Field& owner, Json& annotation) const {
    if (from.id == to.id && (to.id == TypeId::kList || to.id == TypeId::kMap)) {
      for (size_t i = 0; i < to.children.size(); ++i) {
        const Field& part = to.children[i];
        RecordWidening(from.children[i].type, part.type,
                       path.empty() ? part.name : path + "." + part.name, owner, annotation);
      }
    }
    if (from.is_nested() || to.is_nested() || from == to || options_.restored != nullptr) return;
    if (!options_.rewrites_all_files && !next_.IsOn(kTypeWidening))
      FailMissingFeature(Format("Widening '{}'", owner.name), kTypeWidening.property, "true");
    CheckNoRuleReads(owner);
    if (options_.rewrites_all_files) return;
    Json record = {{"fromType", TypeName(from)}, {"toType", TypeName(to)}};
    if (!path.empty()) record["fieldPath"] = path;
    annotation["delta.typeChanges"].push_back(std::move(record));
  }

  Json Annotate(const Field& field) {
    const Field* before = Before(field);
    // A dropped column that RESTORE brings back takes its metadata from the restored version.
    const DeltaMetadata* source = before != nullptr ? &base_ : options_.restored;
    Json annotation = source != nullptr ? source->annotations.at(field.id) : Json::object();
    annotation.erase("comment");
    if (!field.comment.empty()) annotation["comment"] = field.comment;
    if (field.write_default != (before != nullptr ? before->write_default : table::Literal())) {
      annotation.erase(kDefaultKey);
      if (!table::IsNull(field.write_default)) annotation[kDefaultKey] = FormatDefault(field);
    }
    if (before != nullptr) RecordWidening(before->type, field.type, "", field, annotation);
    const int mapped_id = field.stored_id > 0 ? field.stored_id : field.id;
    if (next_.is_mapped()) {
      annotation["delta.columnMapping.id"] = mapped_id;
      annotation["delta.columnMapping.physicalName"] = field.StoredName();
      last_id_ = std::max<int64_t>(last_id_, mapped_id);
    }
    annotation.erase("tarn.id");
    if (options_.has_flow_state && (!next_.is_mapped() || mapped_id != field.id))
      annotation["tarn.id"] = field.id;
    return annotation;
  }

  const DeltaMetadata& base_;
  const SchemaChangeOptions& options_;
  DeltaMetadata& next_;
  std::map<int, const Field*> before_;
  int64_t last_id_ = 0;
};

}  // namespace

bool NeedsMapping(std::span<const Field> fields) {
  bool found = false;
  table::ForEachField(fields, [&](const Field& field) { found |= NameNeedsMapping(field); });
  return found;
}

table::PropertyChanges PropertiesNeededFor(const DeltaMetadata& base, const table::Schema& next) {
  table::PropertyChanges needed;
  const auto need = [&](const char* feature) {
    if (feature != nullptr && !base.protocol.HasInAnyForm(feature))
      needed[Format("delta.feature.{}", feature)] = "supported";
  };
  bool needs_mapping = NeedsMapping(next.fields);
  table::ForEachField(base.schema.fields, [&](const Field& before) {
    const Field* after = table::FindById(next.fields, before.id);
    needs_mapping |= after == nullptr || after->name != before.name;
    if (after != nullptr && table::Widens(before.type, after->type) && !base.IsOn(kTypeWidening))
      needed[kTypeWidening.property] = "true";
  });
  if (needs_mapping && !base.is_mapped()) needed[kMappingKey] = "name";
  table::ForEachField(next.fields, [&](const Field& field) {
    need(FeatureOf(field.type.id));
    const Field* before = table::FindById(base.schema.fields, field.id);
    if (field.required && (before == nullptr || !before->required)) need("invariants");
  });
  return needed;
}

void WriteSchema(const DeltaMetadata& base, const table::Schema& schema,
                 const SchemaChangeOptions& options, DeltaMetadata& next) {
  SchemaWriter(base, options, next).Write(schema);
}

}  // namespace tarn::delta
