#include "pipeline/quality/expectation_filter.h"

#include <numeric>

#include "base/text.h"
#include "engine/duck/environment.h"
#include "engine/duck/errors.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/chunks.h"
#include "engine/files/change_log.h"
#include "engine/files/source.h"
#include "pipeline/plan/stream_check.h"
#include "sql/parser/hidden_columns.h"

namespace tarn::pipeline {
namespace {

using sql::Expectation;
using Rows = std::span<dd::sel_t>;

constexpr const char* kCheckAlias = "__tarn_holds";
constexpr size_t kOriginColumns = 3;

// If the query's rows come from a stream of files, adds three columns to the query: each row's
// file, line and raw record. Returns whether the columns were added.
bool SelectOrigin(const StreamBindings& bindings, dd::SelectNode& query) {
  static constexpr std::array kNames = {files::kOriginPath, files::kOriginNumber,
                                        files::kOriginRecord};
  static constexpr std::array kAliases = {"__tarn_origin_path", "__tarn_origin_place",
                                          "__tarn_origin_record"};
  const auto is_files = [&](const dd::TableRef& ref) {
    const auto binding = bindings.by_stream.find(sql::StreamOf(ref));
    return binding != bindings.by_stream.end() && binding->second.is_files;
  };
  return sql::SelectHidden(query, {.names = kNames, .aliases = kAliases, .is_source = is_files});
}

// Returns an expression that is true of an event which omits, as unchanged, a value that
// `condition` uses.
ParsedExpr UsesUnchanged(const dd::ParsedExpression& condition) {
  dd::vector<Value> names;
  dd::ParsedExpressionIterator::VisitExpression<dd::ColumnRefExpression>(
      condition, [&](const dd::ColumnRefExpression& ref) {
        for (const Identifier& part : ref.ColumnNames())
          names.emplace_back(Lower(part.GetIdentifierName()));
      });
  return duck::Call("list_has_any",
                    duck::ListOf(duck::Column(files::kLogUnchanged),
                                 duck::Constant(Value::LIST(LogicalType::VARCHAR, names))));
}

// Returns an expression that is true of a row that meets the condition. A row for which the
// condition raises an error does not meet it. In a change log, a value that is omitted as unchanged
// excuses only the parts of an AND that use the value.
ParsedExpr Meets(const dd::ParsedExpression& condition, bool reads_log) {
  if (reads_log && condition.GetExpressionType() == dd::ExpressionType::CONJUNCTION_AND) {
    ParsedExpr all;
    dd::ParsedExpressionIterator::EnumerateChildren(
        condition, [&](const dd::ParsedExpression& part) {
          all = duck::And(std::move(all), Meets(part, reads_log));
        });
    return all;
  }
  ParsedExpr holds = condition.Copy();
  if (!holds->HasSubquery())
    holds =
        dd::make_uniq<dd::OperatorExpression>(dd::ExpressionType::OPERATOR_TRY, std::move(holds));
  return duck::Or(reads_log ? UsesUnchanged(condition) : nullptr, std::move(holds));
}

std::span<const Expectation> ExpectationsOf(const Dataset& dataset) {
  return dataset.declaration ? std::span(dataset.declaration->expectations)
                             : std::span<const Expectation>();
}

}  // namespace

// Wraps the write's sink. The query has the write's columns, then any origin columns, and then one
// column for each expectation that says whether the expectation holds.
class ExpectationFilter::Sink final : public duck::Sink {
 public:
  Sink(ExpectationFilter& filter, duck::Sink& write, bool has_origin)
      : filter_(filter), write_(write), has_origin_(has_origin) {}

  void Inspect(const dd::LogicalOperator& plan) override {
    const std::vector<idx_t> bind_indexes =
        std::exchange(StreamBindings::Of(filter_.context_).bind_indexes, {});
    if (filter_.rules_.is_stream) CheckNeedsNoState(plan, bind_indexes);
    write_.Inspect(plan);
  }

  void Bind(const std::vector<std::string>& names, Types& types) override {
    first_check_ = names.size() - filter_.expectations_.size();
    width_ = first_check_ - (has_origin_ ? kOriginColumns : 0);
    if (static_cast<size_t>(std::ranges::count(names, kCheckAlias)) != filter_.expectations_.size())
      Fail(sqlstate::kBadStatement, "EXPECT takes one condition");
    names_.assign(names.begin(), names.begin() + width_);
    Types wanted(types.begin(), types.begin() + width_);
    write_.Bind(names_, wanted);
    std::ranges::copy(wanted, types.begin());
    std::fill(types.begin() + first_check_, types.end(), LogicalType::BOOLEAN);
  }

  std::unique_ptr<Local> MakeLocal() override { return std::make_unique<Filter>(*this); }
  Order order() const override { return write_.order(); }

 private:
  class Filter final : public Local {
   public:
    explicit Filter(Sink& sink)
        : sink_(sink), filter_(sink.filter_), write_(sink.write_.MakeLocal()) {}

    void Consume(DataChunk& rows, duck::Arrival first) override {
      filter_.rows_ += static_cast<int64_t>(rows.size());
      kept_.resize(rows.size());
      std::iota(kept_.begin(), kept_.end(), 0);
      if (!filter_.expectations_.empty()) Expect(rows);
      if (!kept_.empty()) Pass(rows, kept_, first);
    }
    void Finish() override { write_->Finish(); }

   private:
    void Expect(const DataChunk& rows) {
      std::map<idx_t, std::vector<const Expectation*>> broken;
      for (size_t i = 0; i < filter_.expectations_.size(); ++i) {
        const Expectation& expectation = filter_.expectations_[i];
        int64_t count = 0;
        for (const auto& holds : rows.data[sink_.first_check_ + i].Values<bool>()) {
          if (holds.IsValid() && holds.GetValue()) continue;
          if (expectation.action == Expectation::kFail) FailOn(rows, holds.GetIndex(), expectation);
          if (expectation.action != Expectation::kCount)
            broken[holds.GetIndex()].push_back(&expectation);
          ++count;
        }
        filter_.violations_[i] += count;
      }
      if (broken.empty()) return;
      for (const auto& [row, expectations] : broken) {
        std::vector<std::string> names;
        for (const Expectation* expectation : expectations) names.push_back(expectation->name);
        if (std::ranges::count(expectations, Expectation::kQuarantine, &Expectation::action) > 0)
          Quarantine(rows, row, "The row breaks the expectation " + Join(names, ", and "));
      }
      LeaveOut(broken.size(), "a row that breaks " + broken.begin()->second.front()->name);
      std::erase_if(kept_, [&](idx_t row) { return broken.contains(row); });
    }

    // Passes the chosen rows to the write. A chunk that the write refuses is halved until each bad
    // row stands alone.
    void Pass(const DataChunk& rows, Rows chosen, duck::Arrival first) {
      DataChunk part;
      for (size_t i = 0; i < sink_.width_; ++i) part.data.push_back(Vector::Ref(rows.data[i]));
      part.SetCardinalityUnsafe(rows.size());
      if (chosen.size() < rows.size())
        part.Slice(SelectionVector(chosen.data(), chosen.size()), chosen.size());
      try {
        return write_->Consume(part, {first.batch, first.row + chosen.front()});
      } catch (const duck::BadRow& error) {
        if (!filter_.rules_.quarantines) throw;
        if (chosen.size() == 1) {
          Quarantine(rows, chosen.front(), error.reason());
          return LeaveOut(1, std::string("a row with this error: ") + error.reason());
        }
      }
      Pass(rows, chosen.first(chosen.size() / 2), first);
      Pass(rows, chosen.subspan(chosen.size() / 2), first);
    }

    void LeaveOut(size_t count, const std::string& example) const {
      filter_.rejected_ += static_cast<int64_t>(count);
      duck::EnvironmentOf(filter_.context_)
          .warning_counter.Add(
              {"Kept {} out of the table", static_cast<int64_t>(count), example, true});
    }

    // Returns a row's file, line and raw record. A row that has no raw record is shown as JSON.
    QuarantineRecord Trace(const DataChunk& rows, idx_t row) const {
      QuarantineRecord reject;
      if (sink_.has_origin_) {
        reject.file = rows.GetValue(sink_.width_, row).ToString();
        reject.line = rows.GetValue(sink_.width_ + 1, row).GetValue<int64_t>();
        if (const Value record = rows.GetValue(sink_.width_ + 2, row); !record.IsNull())
          reject.raw = record.ToString();
      }
      if (!reject.raw.empty()) return reject;
      std::vector<std::string> names;
      std::vector<const Vector*> columns;
      for (size_t i = 0; i < sink_.width_; ++i) {
        if (sink_.names_[i].starts_with("__tarn_")) continue;
        names.push_back(sink_.names_[i]);
        columns.push_back(&rows.data[i]);
      }
      reject.raw = duck::RowAsJson(names, columns, row);
      return reject;
    }

    void Quarantine(const DataChunk& rows, idx_t row, std::string reason) const {
      QuarantineRecord reject = Trace(rows, row);
      reject.reason = std::move(reason);
      filter_.outbox_.Add(reject);
    }

    [[noreturn]] void FailOn(const DataChunk& rows, idx_t row,
                             const Expectation& expectation) const {
      const QuarantineRecord reject = Trace(rows, row);
      Fail(sqlstate::kCheckViolation,
           "A row{} breaks the expectation {}, and nothing was committed: {}",
           reject.file ? Format(" of '{}', at {},", *reject.file, reject.line.value_or(0)) : "",
           expectation.name, Excerpt(reject.raw));
    }

    Sink& sink_;
    ExpectationFilter& filter_;
    std::unique_ptr<Local> write_;
    std::vector<dd::sel_t> kept_;
  };

  ExpectationFilter& filter_;
  duck::Sink& write_;
  bool has_origin_;
  std::vector<std::string> names_;
  size_t width_ = 0;        // How many columns the write takes.
  size_t first_check_ = 0;  // The position of the first expectation's column.
};

ExpectationFilter::ExpectationFilter(ClientContext& context, const Dataset& dataset,
                                     OutboxWriter& outbox, std::atomic<int64_t>& rows)
    : context_(context),
      expectations_(ExpectationsOf(dataset)),
      outbox_(outbox),
      rows_(rows),
      violations_(expectations_.size()) {
  rows_ = 0;
}

void ExpectationFilter::Drain(QueryNodePtr query, duck::Sink& write, bool wants_origin) {
  auto& select = query->Cast<dd::SelectNode>();
  StreamBindings& bindings = StreamBindings::Of(context_);
  Sink sink(*this, write, wants_origin && SelectOrigin(bindings, select));
  for (const Expectation& expectation : expectations_) {
    ParsedExpr holds = duck::Or(rules_.exempt ? rules_.exempt->Copy() : nullptr,
                                Meets(*expectation.condition, rules_.reads_log));
    select.select_list.push_back(duck::Named(std::move(holds), kCheckAlias));
  }
  bindings.bind_indexes.clear();
  duck::Drain(context_, std::move(query), sink);
}

duck::Drainer ExpectationFilter::Drainer(Rules rules) {
  rules_ = std::move(rules);
  const auto shows_rows = [](const Expectation& one) {
    return one.action == Expectation::kFail || one.action == Expectation::kQuarantine;
  };
  const bool wants_origin =
      rules_.is_stream && (rules_.quarantines || std::ranges::any_of(expectations_, shows_rows));
  return [this, wants_origin](ClientContext&, QueryNodePtr query, duck::Sink& write) {
    try {
      return Drain(query->Copy(), write, wants_origin);
    } catch (const std::exception& exception) {
      const Error error = duck::Translate(exception);
      if (rules_.quarantines && error.sqlstate() == sqlstate::kBadCast) {
        Fail(error.sqlstate(),
             "{}\nQuarantine cannot catch an error within the query. Give the column's type in the "
             "'schema' or the table, or use TRY_CAST and an expectation.",
             error.message());
      }
      // DuckDB may blame the hidden origin columns for an aggregate, or suggest them for a misspelt
      // name. The query then runs again without those columns, for a clearer error.
      if (!duck::NamesInternalColumn(error)) throw;
    }
    Drain(std::move(query), write, false);
  };
}

void ExpectationFilter::Reject(const files::Rejected& record, bool quarantines) {
  ++rows_;
  ++rejected_;
  if (quarantines)
    outbox_.Add({.file = std::string(record.file),
                 .line = record.record_number,
                 .raw = std::string(record.record),
                 .reason = std::string(record.reason)});
}

void ExpectationFilter::AddCounts(FlowReport& report) const {
  report.counts["rows"] = rows_;
  report.counts["rejected"] = rejected_;
  for (size_t i = 0; i < expectations_.size(); ++i)
    report.violations[expectations_[i].name] = violations_[i];
}

void ExpectationFilter::ClearCounts() {
  rows_ = 0;
  rejected_ = 0;
  for (std::atomic<int64_t>& count : violations_) count = 0;
  duck::EnvironmentOf(context_).warning_counter.Clear();
}

bool ExpectsQuarantine(const Dataset& dataset) {
  return std::ranges::count(ExpectationsOf(dataset), Expectation::kQuarantine,
                            &Expectation::action) > 0;
}

}  // namespace tarn::pipeline
