// Tests the SCD type 1 rules for one key, without a table. Sequences are compared as bytes.

#include "cdc/scd1/reconcile.h"

#include "support/workspace.h"

namespace tarn::test {
namespace {

using cdc::ReconciledField;
using cdc::RowVersion;
using testing::ElementsAre;
using testing::IsEmpty;

// A row whose fields were written at these sequences. An empty sequence stands for a field that was
// not sent.
RowVersion VersionFrom(uint32_t source, const std::vector<std::string_view>& sequences) {
  RowVersion row;
  for (const std::string_view sequence : sequences) {
    row.newest = std::max(row.newest, sequence);
    row.fields.push_back(
        {.source = sequence.empty() ? ReconciledField::kNull : source, .sequence = sequence});
  }
  return row;
}

RowVersion StoredAt(const std::vector<std::string_view>& sequences) {
  return VersionFrom(ReconciledField::kStored, sequences);
}

RowVersion SentAt(const std::vector<std::string_view>& sequences) {
  return VersionFrom(0, sequences);
}

// What the table and the batch each hold for one key.
struct KeyInputs {
  std::optional<RowVersion> stored;
  std::string_view tombstone;
  std::optional<RowVersion> batch;
  std::string_view deleted_at;
};

cdc::Reconciled Reconciling(const KeyInputs& key) {
  cdc::Reconciled result;
  cdc::Reconcile(key.stored ? &*key.stored : nullptr, key.tombstone,
                 key.batch ? &*key.batch : nullptr, key.deleted_at, result);
  return result;
}

// Where each field's value comes from, as in "stored 3".
Lines Winners(const cdc::Reconciled& result) {
  if (!result.exists) return {"no row"};
  Lines winners;
  for (const auto& [source, sequence] : result.row.fields) {
    const char* side = source == ReconciledField::kStored ? "stored" : "sent";
    winners.push_back(source == ReconciledField::kNull ? "null" : Format("{} {}", side, sequence));
  }
  return winners;
}

TEST(Reconcile, AnUpsertOfANewKeyMakesARow) {
  const auto result = Reconciling({.batch = SentAt({"1", ""})});
  EXPECT_THAT(Winners(result), ElementsAre("sent 1", "null"));
  EXPECT_TRUE(result.versions_changed);
}

TEST(Reconcile, ANewerUpsertReplacesTheRow) {
  const auto result = Reconciling({.stored = StoredAt({"1", "1"}), .batch = SentAt({"2", "2"})});
  EXPECT_THAT(Winners(result), ElementsAre("sent 2", "sent 2"));
  EXPECT_EQ(result.row.newest, "2");
  EXPECT_TRUE(result.versions_changed);
}

TEST(Reconcile, ALateUpsertChangesNothing) {
  const auto result = Reconciling({.stored = StoredAt({"5", "5"}), .batch = SentAt({"2", "2"})});
  EXPECT_THAT(Winners(result), ElementsAre("stored 5", "stored 5"));
  EXPECT_FALSE(result.versions_changed);
  EXPECT_THAT(result.contested, IsEmpty());
}

TEST(Reconcile, ADuplicateWinsItsTiesButChangesNoSequence) {
  const auto result = Reconciling({.stored = StoredAt({"5", "3"}), .batch = SentAt({"3", "3"})});
  EXPECT_THAT(Winners(result), ElementsAre("stored 5", "sent 3"));
  EXPECT_THAT(result.contested, ElementsAre(1));
  EXPECT_FALSE(result.versions_changed);
}

TEST(Reconcile, APartialUpsertKeepsTheFieldsThatItLacks) {
  EXPECT_THAT(Winners(Reconciling({.stored = StoredAt({"1", "1"}), .batch = SentAt({"", "2"})})),
              ElementsAre("stored 1", "sent 2"));
}

TEST(Reconcile, ALatePartialUpsertWinsOnlyTheFieldsThatAreOlderStill) {
  const auto result = Reconciling({.stored = StoredAt({"5", "1"}), .batch = SentAt({"3", "3"})});
  EXPECT_THAT(Winners(result), ElementsAre("stored 5", "sent 3"));
  EXPECT_EQ(result.row.newest, "5");
  EXPECT_TRUE(result.versions_changed);
}

TEST(Reconcile, ANewerDeleteRemovesTheRow) {
  EXPECT_FALSE(Reconciling({.stored = StoredAt({"1"}), .deleted_at = "2"}).exists);
  EXPECT_FALSE(Reconciling({.batch = SentAt({"1"}), .deleted_at = "2"}).exists);
}

TEST(Reconcile, ALateDeleteClearsOnlyTheFieldsThatAreOlderStill) {
  const auto result = Reconciling({.stored = StoredAt({"5", "1"}), .deleted_at = "3"});
  EXPECT_THAT(Winners(result), ElementsAre("stored 5", "null"));
  EXPECT_TRUE(result.versions_changed);
}

TEST(Reconcile, ATombstoneKeepsALateUpsertOut) {
  EXPECT_FALSE(Reconciling({.tombstone = "5", .batch = SentAt({"4"})}).exists);
}

TEST(Reconcile, ARowThatComesBackHasNoValueFromBeforeItsDelete) {
  EXPECT_THAT(Winners(Reconciling({.stored = StoredAt({"1", "1", "1"}),
                                   .batch = SentAt({"4", "2", ""}),
                                   .deleted_at = "3"})),
              ElementsAre("sent 4", "null", "null"));
}

TEST(Reconcile, AnUpsertWinsATieWithADeleteInEitherOrder) {
  EXPECT_TRUE(Reconciling({.tombstone = "3", .batch = SentAt({"3"})}).exists);
  EXPECT_TRUE(Reconciling({.stored = StoredAt({"3"}), .deleted_at = "3"}).exists);
  EXPECT_TRUE(Reconciling({.batch = SentAt({"3"}), .deleted_at = "3"}).exists);
}

TEST(Reconcile, ARepeatedDeleteLeavesARowThatSurvivedIt) {
  const auto result =
      Reconciling({.stored = StoredAt({"5", "1"}), .tombstone = "3", .deleted_at = "3"});
  EXPECT_THAT(Winners(result), ElementsAre("stored 5", "stored 1"));
  EXPECT_FALSE(result.versions_changed);
}

TEST(Reconcile, KeysAreNotFieldsAndAStructIsOneOnlyIfItsNullCounts) {
  const table::Type number{table::TypeId::kLong};
  const std::vector<table::Field> columns = {
      {.id = 1, .name = "id", .type = number},
      {.id = 2,
       .name = "s",
       .type = {.id = table::TypeId::kStruct,
                .children = {{.id = 3, .name = "a", .type = number}}}}};
  const auto ids = [&](bool ignores_null) {
    std::vector<int> found;
    for (const auto& field :
         cdc::FieldsToReconcile(columns, std::vector<size_t>{0}, {false, ignores_null}))
      found.push_back(field.id);
    return found;
  };
  EXPECT_THAT(ids(false), ElementsAre(2, 3));
  EXPECT_THAT(ids(true), ElementsAre(3));
}

}  // namespace
}  // namespace tarn::test
