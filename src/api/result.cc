#include "api/json_values.h"
#include "api/state.h"
#include "base/error.h"
#include "bridge/environment.h"
#include "sql/dispatch.h"

namespace tarn {

Result::State::State(std::shared_ptr<Session::State> session,
                     dd::unique_ptr<dd::SQLStatement> statement)
    : session_(std::move(session)), number_(++session_->statements) {
  session_->stream.reset();
  session_->Guard("", [&] {
    outcome = sql::Dispatch(session_->context(), std::move(statement));
    if (outcome.rows) Start();
  });
  warnings = bridge::EnvironmentOf(session_->context()).warnings;
}

Result::State::~State() {
  if (number_ == session_->statements) session_->stream.reset();
}

void Result::State::Start() {
  auto result = session_->context().Submit(std::move(outcome.rows), dd::QueryParameters());
  result->ThrowIfError();
  if (result->MetadataAvailable() &&
      result->GetStatementProperties().return_type != dd::StatementReturnType::QUERY_RESULT) {
    result->Complete();
    result->ThrowIfError();
    return;
  }
  session_->stream = std::make_unique<dd::QueryResultStream<>>(std::move(result));
  for (idx_t i = 0; i < session_->stream->ColumnCount(); ++i) {
    const LogicalType& type = session_->stream->GetTypes()[i];
    columns.push_back(
        {session_->stream->ColumnName(i).GetIdentifierName(), type.ToString(), type.IsNumeric()});
  }
  finished_ = false;
}

bool Result::State::Next() {
  if (chunk_ && ++row_ < chunk_->size()) return true;
  chunk_.reset();
  if (finished_) return false;
  if (number_ != session_->statements) {
    Fail(sqlstate::kBadState, "This result was ended by its session's next statement");
  }
  finished_ = true;
  session_->Guard("", [&] {
    do {
      chunk_ = session_->stream->Fetch();
    } while (chunk_ && chunk_->size() == 0);
    if (session_->stream->HasError()) session_->stream->GetErrorObject().Throw();
  });
  finished_ = !chunk_;
  row_ = 0;
  texts_.clear();
  texts_.resize(columns.size());
  jsons_.assign(columns.size(), {});
  return !finished_;
}

Vector& Result::State::Current(size_t column) {
  if (!chunk_ || column >= columns.size()) {
    Fail(sqlstate::kBadState, "There is no current row, or it has no column {}", column);
  }
  return chunk_->data[column];
}

std::optional<std::string_view> Result::State::Text(size_t column) {
  Vector& values = Current(column);
  std::optional<Vector>& text = texts_[column];
  if (!text) session_->Guard("", [&] { text.emplace(api::ToText(session_->context(), values)); });
  if (FlatVector::IsNull(*text, row_)) return std::nullopt;
  return View(FlatVector::GetData<string_t>(*text)[row_]);
}

std::string_view Result::State::Json(size_t column) {
  Vector& values = Current(column);
  std::vector<std::string>& json = jsons_[column];
  if (json.empty()) session_->Guard("", [&] { json = api::ToJson(session_->context(), values); });
  return json[row_];
}

Result::Result(std::unique_ptr<State> state) : state_(std::move(state)) {}
Result::Result(Result&&) noexcept = default;
Result& Result::operator=(Result&&) noexcept = default;
Result::~Result() = default;

const std::vector<Column>& Result::columns() const { return state_->columns; }
bool Result::Next() { return state_->Next(); }
std::optional<std::string_view> Result::Text(size_t column) { return state_->Text(column); }
std::string_view Result::Json(size_t column) { return state_->Json(column); }
const std::string& Result::summary() const { return state_->outcome.summary; }
const std::map<std::string, int64_t>& Result::counts() const { return state_->outcome.counts; }
const std::vector<std::string>& Result::warnings() const { return state_->warnings; }

}  // namespace tarn
