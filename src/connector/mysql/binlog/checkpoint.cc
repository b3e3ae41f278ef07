#include "connector/mysql/binlog/checkpoint.h"

#include "base/numbers.h"
#include "base/text.h"

namespace tarn::connector::mysql {
namespace {

constexpr int kCheckpointFormat = 1;

}  // namespace

int64_t Coordinates::NumberOf(std::string_view file_name) {
  const int64_t number = ParseInteger(file_name.substr(file_name.rfind('.') + 1)).value_or(-1);
  if (number < 0 || number > INT32_MAX)
    Fail(sqlstate::kProtocol, "The source gave '{}' for a file of its log", Excerpt(file_name));
  return number;
}

Numbering Numbering::After(Position position, std::string server, int64_t first_file) {
  return {.server = std::move(server),
          .shift = static_cast<int64_t>(position >> kOffsetBits) + 2 - first_file};
}

Position Numbering::PositionOf(const Coordinates& place) const {
  const int64_t index = place.file + shift;
  if (index < 0 || index > INT64_MAX >> kOffsetBits || place.offset >> kOffsetBits != 0)
    Fail(sqlstate::kLogGap, "The source has numbered the files of its log afresh");
  return static_cast<Position>(index) << kOffsetBits | place.offset;
}

Coordinates Numbering::CoordinatesOf(Position position) const {
  return {.file = static_cast<int64_t>(position >> kOffsetBits) - shift,
          .offset = position & ((uint64_t{1} << kOffsetBits) - 1)};
}

Checkpoint Checkpoint::From(const Progress& progress) try {
  const Json json = ParseJson(progress.origin);
  if (!json.contains("gtids"))
    Fail(sqlstate::kLogGap, "The replica has followed another kind of database so far");
  if (const int version = Get<int>(json, "version"); version > kCheckpointFormat) {
    Fail(sqlstate::kUnsupported,
         "The replica's place in the log has format version {}, which needs a newer Tarn", version);
  }
  const Json* catalog = FindMember(json, "catalog");
  return {.position = progress.position,
          .numbering = {.server = json.at("server"), .shift = json.at("shift")},
          .gtids = GtidSet::Parse(Get<std::string>(json, "gtids")),
          .file_created = json.at("file-created"),
          .ordered_from = json.at("ordered-from"),
          .oldest_prepare = json.at("oldest-prepare"),
          .lineage = std::make_shared<Lineage>(Lineage::Parse(json.at("lineage"))),
          .catalog = catalog != nullptr ? std::optional(catalog->get<uint64_t>()) : std::nullopt};
} catch (const Json::exception& exception) {
  Fail(sqlstate::kLogGap, "The replica's place in the log is damaged: {}", exception.what());
}

std::string Checkpoint::Print() const {
  const Json json = {{"version", kCheckpointFormat},
                     {"server", numbering.server},
                     {"shift", numbering.shift},
                     {"gtids", gtids.Print()},
                     {"file-created", file_created},
                     {"ordered-from", ordered_from},
                     {"oldest-prepare", oldest_prepare},
                     {"lineage", lineage->Print()},
                     {"catalog", catalog ? Json(*catalog) : Json()}};
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace tarn::connector::mysql
