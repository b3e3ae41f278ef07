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

// DuckDB drops the minutes of UTC+05:30, and keeps those of GMT+05:30.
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
    columns.push_back({names[i].GetIdentifierName(), types[i].ToString(), types[i].IsNumeric(),
                       duck::ToDataType(types[i])});
  }
  return columns;
}

Result::State::State(std::shared_ptr<Session::State> session,
                     dd::unique_ptr<dd::SQLStatement> given)
    : statement(given->query), session_(std::move(session)), number_(session_->statements) {
  session_->Guard([&] {
    outcome = sql::Dispatch(session_->context(), std::move(given));
    if (outcome.rows) Start();
  });
  warnings = session_->environment().warnings;
  if (!is_streaming_) AddTally();
}

void Result::State::AddTally() {
  std::ranges::move(session_->environment().warning_counter.Report(), std::back_inserter(warnings));
}

Result::State::~State() {
  if (number_ == session_->statements) session_->stream.reset();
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
  if (number_ != session_->statements) {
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
  if (!is_streaming_) AddTally();
  return chunk;
}

void Result::State::Wait() {
  if (is_streaming_ && !chunk_ && !awaited_) awaited_ = Fetch();
}

void Result::State::Keep() {
  if (!is_streaming_ || number_ != session_->statements) return;
  Kept& kept = kept_.emplace(dd::BufferManager::GetBufferManager(session_->context()), types_);
  try {
    while (const auto chunk = Fetch()) session_->Guard([&] { kept.rows.Append(*chunk); });
  } catch (const Error& error) {
    kept.error = error;
    is_streaming_ = false;
  }
  kept.rows.InitializeScan(kept.scan, dd::ColumnDataScanProperties::DISALLOW_ZERO_COPY);
}

dd::unique_ptr<DataChunk> Result::State::FetchKept() {
  auto chunk = dd::make_uniq<DataChunk>();
  session_->Guard([&] {
    chunk->Initialize(session_->context(), types_);
    kept_->rows.Scan(kept_->scan, *chunk);
  });
  if (chunk->size() > 0) return chunk;
  const std::optional<Error> error = kept_->error;
  kept_.reset();
  if (error) throw Error(*error);
  return nullptr;
}

bool Result::State::NextChunk() {
  chunk_ = std::move(awaited_);
  forms_.clear();
  forms_.resize(columns.size());
  row_ = 0;
  if (!chunk_ && (kept_ || is_streaming_)) chunk_ = kept_ ? FetchKept() : Fetch();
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
  std::optional<Vector>& text = forms_[column].text;
  if (!text) session_->Guard([&] { text.emplace(api::ToText(session_->context(), values)); });
  if (FlatVector::IsNull(*text, row_)) return std::nullopt;
  return View(FlatVector::GetData<string_t>(*text)[row_]);
}

std::string_view Result::State::Json(size_t column) {
  Vector& values = Current(column);
  std::vector<std::string>& json = forms_[column].json;
  if (json.empty()) session_->Guard([&] { json = api::ToJson(session_->context(), values); });
  return json[row_];
}

const Datum& Result::State::Get(size_t column) {
  Vector& values = Current(column);
  std::vector<Datum>& datums = forms_[column].datums;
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
