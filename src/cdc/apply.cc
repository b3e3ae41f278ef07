#include "cdc/apply.h"

#include "bridge/parallel.h"
#include "cdc/slice_update.h"
#include "cdc/tombstones.h"

namespace tarn::cdc {
namespace {

size_t WaveCount(ClientContext& context, const Target& target, idx_t events) {
  // More would save little: beside so many events, a pass over the table's keys is cheap.
  constexpr idx_t kMostWaveBytes = idx_t{512} << 20;
  const idx_t budget =
      std::min(dd::BufferManager::GetBufferManager(context).GetMaxMemory() / 4, kMostWaveBytes);
  return events * Slice::BytesPerKey(target) / budget + 1;
}

std::vector<table::Field> AllColumns(const Target& target) {
  std::vector<table::Field> fields = target.columns;
  if (target.versions) fields.push_back(*target.versions);
  return fields;
}

void AddRows(std::vector<table::Positions>& positions, const RowsByFile& rows) {
  for (const auto& [file, of_file] : rows) positions[file].Add(of_file);
}

class Applier {
 public:
  Applier(ClientContext& context, const Target& target, const LiveFiles& tombstones,
          table::PendingFiles& pending)
      : context_(context),
        target_(target),
        tombstones_(tombstones),
        codec_(target.fields),
        files_(table::CurrentFiles(*target.table, {AllColumns(target)})),
        rows_(context, *target.table, AllColumns(target), {.needs_change_files = !files_.empty()},
              pending),
        deleted_(files_.size()),
        updated_(files_.size()) {
    rows_.ExpectRows();
    if (target.versions) {
      raised_.emplace(context, TombstoneFields(target), TombstoneOptions(target), pending);
    }
  }

  void ApplyWave(Events events) {
    Wave wave(context_, target_, std::move(events));
    LocateRows(context_, target_, files_, wave);
    LocateTombstones(context_, target_, tombstones_, wave);

    std::vector<std::unique_ptr<SliceUpdate>> updates(wave.size());
    bridge::ParallelFor(context_, wave.size(), [&](size_t i) {
      updates[i] = std::make_unique<SliceUpdate>(target_, codec_, wave.slice(i));
    });
    std::vector<table::Positions> wanted(files_.size());
    for (const auto& update : updates) AddRows(wanted, update->wanted());
    const std::vector<Events> fetched =
        FetchRows(context_, target_, files_, std::move(wanted), wave);

    bridge::ParallelFor(context_, wave.size(), [&](size_t i) {
      updates[i]->Write(context_, *fetched[i], rows_, raised_ ? &*raised_ : nullptr);
    });
    for (const auto& update : updates) {
      counts_ += update->counts();
      AddRows(deleted_, update->deleted());
      AddRows(updated_, update->updated());
    }
  }

  Applied Finish() {
    for (size_t i = 0; i < files_.size(); ++i)
      rows_.Retire(files_[i], std::move(deleted_[i]), std::move(updated_[i]));
    Applied applied{counts_, rows_.Finish()};
    if (raised_) applied.tombstones = raised_->Finish();
    return applied;
  }

 private:
  ClientContext& context_;
  const Target& target_;
  const LiveFiles& tombstones_;
  VersionMapCodec codec_;
  LiveFiles files_;
  lake::ChangeWriter rows_;
  std::optional<bridge::ParquetWriter> raised_;
  std::vector<table::Positions> deleted_;
  std::vector<table::Positions> updated_;
  Counts counts_;
};

}  // namespace

Applied Apply(ClientContext& context, const Target& target, Events events,
              const LiveFiles& tombstones, table::PendingFiles& pending) {
  if (events->Count() == 0) return {};
  Applier applier(context, target, tombstones, pending);
  const size_t waves = WaveCount(context, target, events->Count());
  for (Events& wave : SplitByKey(context, target, std::move(events), waves).events) {
    applier.ApplyWave(std::move(wave));
  }
  return applier.Finish();
}

}  // namespace tarn::cdc
