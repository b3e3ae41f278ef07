#include "connector/mysql/binlog/decoder.h"

#include <algorithm>

#include "base/text.h"

namespace tarn::connector::mysql {

BinlogDecoder::BinlogDecoder(Checkpoint start, Scope scope, std::shared_ptr<Charsets> charsets,
                             bool skips_rows)
    : start_(std::move(start)),
      scope_(std::move(scope)),
      charsets_(std::move(charsets)),
      skips_rows_(skips_rows),
      rows_(scope_, effects_),
      lineage_(start_.lineage),
      reached_(start_.position),
      settled_(start_) {}

void BinlogDecoder::Step::ApplyTo(Checkpoint& checkpoint) const {
  checkpoint.position = position;
  if (has_gtid) checkpoint.gtids.Add(gtid);
  checkpoint.file_created = file_created;
  checkpoint.oldest_prepare = oldest_prepare;
  if (checkpoint.lineage == lineage) return;
  checkpoint.lineage = lineage;
  checkpoint.catalog.reset();
}

Checkpoint BinlogDecoder::CheckpointAt(Position position) const {
  const std::scoped_lock lock(mutex_);
  Checkpoint checkpoint = settled_;
  if (last_step_ && last_step_->position <= position) last_step_->ApplyTo(checkpoint);
  return checkpoint;
}

void BinlogDecoder::Reach(LogListener& listener, bool ends_transaction) {
  const Position position = start_.numbering.PositionOf(place_);
  if (!file_created_ || position < reached_) return;
  reached_ = position;
  {
    const std::scoped_lock lock(mutex_);
    if (last_step_) last_step_->ApplyTo(settled_);
    Step& step = last_step_ ? *last_step_ : last_step_.emplace();
    step.position = position;
    step.has_gtid = ends_transaction && !is_known_;
    if (step.has_gtid) step.gtid = opening_.gtid;
    step.file_created = *file_created_;
    step.oldest_prepare = effects_.oldest_prepare();
    if (step.lineage != lineage_) step.lineage = lineage_;
  }
  listener.Reach(position);
}

// One large transaction can take a file past 4 GiB, and an event has only 32 bits for its offset.
void BinlogDecoder::Move(uint32_t low_bits) {
  const uint32_t step = low_bits - static_cast<uint32_t>(place_.offset);
  const bool is_behind = low_bits < static_cast<uint32_t>(place_.offset) && step > INT32_MAX;
  if (low_bits != 0 && !is_behind) place_.offset += step;
}

void BinlogDecoder::TakeFileEvent(const Event& event, LogListener& listener) {
  // A server that has crashed may leave a part of a transaction at the end of a file.
  if (std::exchange(is_open_, false)) {
    effects_.InvalidateChanged("The log has a transaction with no end");
    Reach(listener, /*ends_transaction=*/false);
  }
  if (event.type == Event::kRotate) {
    ByteReader body(event.body);
    place_ = {.offset = body.Little<uint64_t>()};
    place_.file = Coordinates::NumberOf(TakeRest(body));
    file_created_.reset();
    return;
  }
  has_checksums_ = AnnouncesChecksums(event);
  file_created_ = event.seconds;
  if (place_.file == start_.numbering.CoordinatesOf(start_.position).file &&
      start_.file_created != 0 && start_.file_created != event.seconds)
    Fail(
        sqlstate::kLogGap,
        "The source's log is not the one that the replica has read, as after a restore or a reset");
  Move(event.end);
  Reach(listener, /*ends_transaction=*/false);
}

void BinlogDecoder::Open(const Event& event, LogListener& listener) {
  if (is_open_ || !file_created_ || event.end == 0 || place_.offset < event.size)
    Fail(sqlstate::kCorrupt, "a transaction starts in the wrong place");
  if (event.type == Event::kAnonymousGtid)
    Fail(sqlstate::kLogGap, "The source has logged a transaction while its gtid_mode was not ON");
  opening_.Parse(event);
  opened_at_ =
      start_.numbering.PositionOf({.file = place_.file, .offset = place_.offset - event.size});
  is_known_ = opened_at_ < start_.position || start_.gtids.Contains(opening_.gtid);
  if (!is_known_ && opened_at_ < reached_) Fail(sqlstate::kCorrupt, "the log goes backwards");
  if (is_known_ && !opening_.gtid.server_id && !start_.gtids.Contains(opening_.gtid))
    Fail(sqlstate::kLogGap,
         "The source's log has the transaction {} in a part that the replica has passed",
         opening_.gtid.ToString());
  is_open_ = true;
  is_over_ = false;
  xid_.clear();
  rows_.Use(lineage_, scope_.watchlist());
  rows_.BeginTransaction(/*is_mariadb=*/event.type == Event::kMariadbGtid);
  effects_.Begin(listener, {.position = opened_at_, .commit_micros = opening_.commit_micros},
                 is_known_);
  if (opening_.prepares_xa) effects_.Hold();
}

void BinlogDecoder::TakeEdits(const Statement& statement, const QueryEvent& query,
                              bool is_in_doubt) {
  const auto lineage = std::make_shared<Lineage>(*lineage_);
  const std::string gtid = opening_.gtid.ToString();
  for (TableEdit edit : statement.edits) {
    edit.table = scope_.Fold(std::move(edit.table));
    edit.new_name = scope_.Fold(std::move(edit.new_name));
    const auto is_rename = [](const ColumnEdit& column) {
      return !column.new_name.empty() && column.new_name != column.name;
    };
    if (edit.kind == TableEdit::kRename || std::ranges::any_of(edit.columns, is_rename)) {
      for (auto [child, end] = rows_.watchlist().children.equal_range(edit.table); child != end;
           ++child)
        effects_.Invalidate(child->second.second, Format("{}, which it refers to, has had a rename",
                                                         edit.table.ToString()));
    }
    // Any DROP may look as if it were of a temporary table. One that is, says so in its text.
    const bool is_drop = edit.kind == TableEdit::kDrop || edit.kind == TableEdit::kDropSchema;
    if (!is_drop && (query.has_failed || is_in_doubt))
      edit = {.kind = TableEdit::kRewrite, .table = edit.table};
    if (scope_.takes(edit.table.schema, edit.table.name)) {
      const PartId part = lineage->Find(edit.table).id;
      if (edit.kind == TableEdit::kTruncate) effects_.Truncate(part);
      if (edit.kind == TableEdit::kRewrite)
        effects_.Invalidate(part, "A change of its schema may have changed its rows");
    }
    lineage->Apply(edit,
                   {.position = opened_at_,
                    .gtid = gtid,
                    .is_strict = (query.sql_mode & sql_mode::kStrict) != 0},
                   scope_.takes);
  }
  if (lineage->changed_at == lineage_->changed_at) return;
  lineage_ = lineage;
  rows_.Use(lineage_, scope_.watchlist());
}

void BinlogDecoder::TakeQuery(const Event& event) {
  const QueryEvent query = QueryEvent::Parse(event);
  if (query.sql == "BEGIN") {
    opening_.has_begun = true;
    return;
  }
  std::string converted;
  const bool is_ascii = std::ranges::all_of(query.sql, [](char c) { return (c & 0x80) == 0; });
  const Statement statement = Statement::Parse(
      is_ascii ? query.sql : charsets_->OfCollation(query.collation)->ToUtf8(query.sql, converted),
      query.schema, query.sql_mode);
  const Statement::Kind kind = statement.kind;
  opening_.has_begun |=
      kind == Statement::kBegin || kind == Statement::kXaStart || statement.begins_transaction;
  is_over_ = !opening_.has_begun || kind == Statement::kCommit || kind == Statement::kRollback;
  if (kind == Statement::kXaStart) effects_.Hold();
  if (kind == Statement::kXaEnd) xid_ = statement.xid;
  if (kind == Statement::kXaCommit || kind == Statement::kXaRollback)
    effects_.Finish(statement.xid, /*commits=*/kind == Statement::kXaCommit);
  // The server logs rolled-back rows if it could not undo all of the transaction's work.
  if (kind == Statement::kRollback || kind == Statement::kRollbackToSavepoint)
    effects_.InvalidateChanged("The log has changes that were rolled back");
  if (is_known_ || opening_.is_without_effect) return;
  const auto is_watched = [&](const std::string& schema) {
    return schema.empty() ||
           rows_.watchlist().schemas.contains(scope_.Fold({.schema = schema}).schema);
  };
  if (kind == Statement::kRows &&
      (!query.changed_schemas || std::ranges::any_of(*query.changed_schemas, is_watched)))
    effects_.Invalidate(kEveryPart,
                        "A session has logged a statement in place of its rows, since its "
                        "binlog_format was not ROW");
  if (!statement.edits.empty()) TakeEdits(statement, query, event.is_thread_specific());
}

void BinlogDecoder::TakeTransactionEvent(const Event& event) {
  if (event.has_rows()) {
    if (!skips_rows_) rows_.TakeRows(event);
  } else if (event.type == Event::kTableMap) {
    if (!skips_rows_) rows_.TakeTableMap(event);
  } else if (event.type == Event::kAnnotation) {
    rows_.TakeAnnotation(event.body);
  } else if (event.type == Event::kXid) {
    is_over_ = true;
  } else if (event.type == Event::kQuery || event.type == Event::kCompressedQuery ||
             event.type == Event::kExecuteLoad) {
    TakeQuery(event);
  } else if (event.type == Event::kXaPrepare) {
    const bool commits_at_once = ByteReader(event.body).Little<uint8_t>() != 0;
    effects_.Prepare(commits_at_once ? "" : xid_);
    is_over_ = true;
  } else if (event.type == Event::kIncident) {
    effects_.Invalidate(kEveryPart, "The source has noted that its log lacks some changes");
    is_over_ |= !opening_.has_begun;
  } else if (!event.is_ignorable()) {
    effects_.Invalidate(kEveryPart,
                        Format("The log has an event of the unknown type {}", event.type));
    is_over_ |= !opening_.has_begun;
  }
}

void BinlogDecoder::Decode(std::string_view bytes, LogListener& listener) {
  const Event event = Event::Parse(bytes, has_checksums_);
  if (event.type == Event::kRotate || event.type == Event::kFormatDescription)
    return TakeFileEvent(event, listener);
  has_started_ = true;
  if (event.type == Event::kHeartbeat &&
      (is_open_ || Coordinates::NumberOf(event.body) != place_.file))
    return;
  const Coordinates before = place_;
  Move(event.end);
  if (event.type == Event::kGtid || event.type == Event::kTaggedGtid ||
      event.type == Event::kAnonymousGtid || event.type == Event::kMariadbGtid)
    return Open(event, listener);
  if (!is_open_) {
    // MariaDB logs an incident outside any transaction.
    if (event.type != Event::kHeartbeat && !event.is_ignorable() && file_created_) {
      const Position position = start_.numbering.PositionOf(before);
      effects_.Begin(listener, {.position = position}, /*is_known=*/position < reached_);
      effects_.Invalidate(kEveryPart, "The source has noted that its log lacks some changes");
    }
    return Reach(listener, /*ends_transaction=*/false);
  }
  if (event.type == Event::kTransactionPayload) {
    UnpackPayload(event, [&](const Event& inner) { TakeTransactionEvent(inner); });
  } else {
    TakeTransactionEvent(event);
  }
  is_open_ = !is_over_;
  if (is_over_) Reach(listener, /*ends_transaction=*/true);
}

}  // namespace tarn::connector::mysql
