#include "api/state.h"
#include "api/values/arrow.h"
#include "api/values/datums.h"
#include "api/values/json_values.h"
#include "base/error.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/data_types.h"
#include "sql/dispatch.h"
#include "sql/postgres/session.h"

namespace tarn {
namespace {

// Rewrites a time zone such as UTC+05:30 to GMT+05:30, because DuckDB drops the minutes of the
// former.
void KeepZoneMinutes(ClientContext& context, dd::SQLStatement& statement) {
  auto* set = dynamic_cast<dd::SetVariableStatement*>(&statement);
  if (set == nullptr || set->scope == dd::SetScope::VARIABLE || set->name != "TimeZone") return;
  const std::string zone = duck::Evaluate(context, set->value->Copy()).ToString();
  const bool has_offset = zone.starts_with("UTC+") || zone.starts_with("UTC-");
  if (has_offset && zone.size() > std::string_view("UTC+00").size() && !zone.ends_with(":00"))
    set->value = duck::Constant(Value("GMT" + zone.substr(3)));
}

}  // namespace

std::vector<Column> ToColumns(const dd::vector<Identifier>& names, const Types& types) {
  std::vector<Column> columns;
  for (size_t i = 0; i < names.size(); ++i) {
    columns.push_back({.name = names[i].GetIdentifierName(),
                       .type = types[i].ToString(),
                       .is_numeric = types[i].IsNumeric(),
                       .data_type = duck::ToDataType(types[i])});
  }
  return columns;
}

Result::State::State(std::shared_ptr<Session::State> session,
                     dd::unique_ptr<dd::SQLStatement> given)
    : statement(given->query),
      session_(std::move(session)),
      statement_number_(session_->statements) {
  session_->Guard([&] {
    outcome = sql::Dispatch(session_->context(), std::move(given));
    if (outcome.rows) Start();
  });
  warnings = session_->environment().warnings;
  if (!is_streaming_) AddCountedWarnings();
}

void Result::State::AddCountedWarnings() {
  std::ranges::move(session_->environment().warning_counter.Report(), std::back_inserter(warnings));
}

Result::State::~State() {
  if (statement_number_ == session_->statements) session_->stream.reset();
}

void Result::State::Start() {
  ClientContext& context = session_->context();
  postgres::Adapt(context, *outcome.rows);
  KeepZoneMinutes(context, *outcome.rows);
  const dd::QueryParameters parameters = duck::ParametersFor(context, *outcome.rows);
  auto result = context.Submit(std::move(outcome.rows), parameters);
  result->ThrowIfError();
  if (result->MetadataAvailable() &&
      result->GetStatementProperties().return_type != dd::StatementReturnType::QUERY_RESULT) {
    const bool counts =
        result->GetStatementProperties().return_type == dd::StatementReturnType::CHANGED_ROWS;
    result->Complete();
    result->ThrowIfError();
    if (const auto count = counts ? result->Fetch() : nullptr)
      outcome.counts["copied"] = count->GetValue(0, 0).GetValue<int64_t>();
    return;
  }
  session_->stream = std::make_unique<dd::QueryResultStream<>>(std::move(result));
  types_ = session_->stream->GetTypes();
  columns = ToColumns(session_->stream->GetNames(), types_);
  is_streaming_ = true;
}

dd::unique_ptr<DataChunk> Result::State::Fetch() {
  if (statement_number_ != session_->statements) {
    Fail(sqlstate::kBadState, "This result was ended by its session's next statement");
  }
  is_streaming_ = false;
  dd::unique_ptr<DataChunk> chunk;
  session_->Guard([&] {
    do {
      chunk = session_->stream->Fetch();
    } while (chunk && chunk->size() == 0);
    if (session_->stream->HasError()) session_->stream->GetErrorObject().Throw();
  });
  is_streaming_ = chunk != nullptr;
  if (!is_streaming_) AddCountedWarnings();
  return chunk;
}

void Result::State::Wait() {
  if (is_streaming_ && !chunk_ && !prefetched_) prefetched_ = Fetch();
}

void Result::State::Keep() {
  if (!is_streaming_ || statement_number_ != session_->statements) return;
  BufferedRows& buffered =
      buffered_.emplace(dd::BufferManager::GetBufferManager(session_->context()), types_);
  try {
    while (const auto chunk = Fetch()) session_->Guard([&] { buffered.rows.Append(*chunk); });
  } catch (const Error& error) {
    buffered.error = error;
    is_streaming_ = false;
  }
  buffered.rows.InitializeScan(buffered.scan, dd::ColumnDataScanProperties::DISALLOW_ZERO_COPY);
}

dd::unique_ptr<DataChunk> Result::State::FetchBuffered() {
  auto chunk = dd::make_uniq<DataChunk>();
  session_->Guard([&] {
    chunk->Initialize(session_->context(), types_);
    buffered_->rows.Scan(buffered_->scan, *chunk);
  });
  if (chunk->size() > 0) return chunk;
  const std::optional<Error> error = buffered_->error;
  buffered_.reset();
  if (error) throw Error(*error);
  return nullptr;
}

bool Result::State::NextChunk() {
  chunk_ = std::move(prefetched_);
  converted_.clear();
  converted_.resize(columns.size());
  row_ = 0;
  if (!chunk_ && (buffered_ || is_streaming_)) chunk_ = buffered_ ? FetchBuffered() : Fetch();
  return chunk_ != nullptr;
}

bool Result::State::Next() { return (chunk_ && ++row_ < chunk_->size()) || NextChunk(); }

Vector& Result::State::Current(size_t column) {
  if (!chunk_ || column >= columns.size()) {
    Fail(sqlstate::kBadState, "There is no current row, or it has no column {}", column);
  }
  return chunk_->data[column];
}

std::optional<std::string_view> Result::State::Text(size_t column) {
  Vector& values = Current(column);
  std::optional<Vector>& text = converted_[column].text;
  if (!text) session_->Guard([&] { text.emplace(api::ToText(session_->context(), values)); });
  if (FlatVector::IsNull(*text, row_)) return std::nullopt;
  return View(FlatVector::GetData<string_t>(*text)[row_]);
}

std::string_view Result::State::Json(size_t column) {
  Vector& values = Current(column);
  std::vector<std::string>& json = converted_[column].json;
  if (json.empty()) session_->Guard([&] { json = api::ToJson(session_->context(), values); });
  return json[row_];
}

const Datum& Result::State::Get(size_t column) {
  Vector& values = Current(column);
  std::vector<Datum>& datums = converted_[column].datums;
  if (datums.empty()) session_->Guard([&] { datums = api::ToDatums(session_->context(), values); });
  return datums[row_];
}

void Result::State::ExportSchema(ArrowSchema& schema) const {
  std::vector<std::string> names;
  for (const Column& column : columns) names.push_back(column.name);
  session_->Guard([&] { api::ExportSchema(session_->context(), names, types_, schema); });
}

bool Result::State::NextBatch(ArrowArray& batch) {
  const auto next = [&]() -> DataChunk* {
    if (!Next()) return nullptr;
    if (row_ > 0) chunk_->Slice(row_, chunk_->size() - row_);
    row_ = chunk_->size() - 1;
    return chunk_.get();
  };
  bool has_rows = false;
  session_->Guard([&] { has_rows = api::ExportBatch(session_->context(), types_, next, batch); });
  return has_rows;
}

Result::Result(std::unique_ptr<State> state) : state_(std::move(state)) {}
Result::Result(Result&&) noexcept = default;
Result& Result::operator=(Result&&) noexcept = default;
Result::~Result() = default;

const std::string& Result::statement() const { return state_->statement; }
const std::vector<Column>& Result::columns() const { return state_->columns; }
bool Result::Next() { return state_->Next(); }
std::optional<std::string_view> Result::Text(size_t column) { return state_->Text(column); }
std::string_view Result::Json(size_t column) { return state_->Json(column); }
const Datum& Result::Get(size_t column) { return state_->Get(column); }
void Result::Wait() { state_->Wait(); }
void Result::Keep() { state_->Keep(); }
void Result::ExportSchema(ArrowSchema& schema) const { state_->ExportSchema(schema); }
bool Result::NextBatch(ArrowArray& batch) { return state_->NextBatch(batch); }
const std::string& Result::summary() const { return state_->outcome.summary; }
const std::map<std::string, int64_t>& Result::counts() const { return state_->outcome.counts; }
const std::vector<std::string>& Result::warnings() const { return state_->warnings; }

}  // namespace tarn
