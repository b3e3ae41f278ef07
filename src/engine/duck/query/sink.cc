#include "engine/duck/query/sink.h"

#include "engine/duck/query/plans.h"
#include "engine/duck/query/query.h"

namespace tarn::duck {
namespace {

constexpr const char* kFunction = "tarn_sink";

struct SinkInfo final : dd::TableFunctionInfo {
  SinkInfo(QueryNodePtr query, Sink& sink) : query(std::move(query)), sink(sink) {}
  QueryNodePtr query;
  Sink& sink;
};

class PhysicalSink final : public dd::PhysicalOperator {
 public:
  PhysicalSink(dd::PhysicalPlan& plan, duck::Sink& sink, bool ordered, bool has_batches)
      : dd::PhysicalOperator(plan, dd::PhysicalOperatorType::EXTENSION, {LogicalType::BOOLEAN}, 0),
        sink_(sink),
        ordered_(ordered),
        has_batches_(has_batches) {}

  std::string GetName() const override { return "TARN_SINK"; }
  bool IsSink() const override { return true; }
  bool IsSource() const override { return true; }
  bool ParallelSink() const override { return !ordered_ || has_batches_; }
  bool SinkOrderDependent() const override { return ordered_ && !has_batches_; }
  dd::OperatorPartitionInfo RequiredPartitionInfo() const override {
    return dd::OperatorPartitionInfo(has_batches_);
  }

  dd::unique_ptr<dd::LocalSinkState> GetLocalSinkState(dd::ExecutionContext&) const override {
    auto state = dd::make_uniq<State>();
    state->local = sink_.MakeLocal();
    return state;
  }

  dd::SinkResultType Sink(dd::ExecutionContext&, DataChunk& chunk,
                          dd::OperatorSinkInput& input) const override {
    auto& state = input.local_state.Cast<State>();
    // One thread produces a whole batch, so the shared row counter increases within each batch.
    const Arrival first{.batch = has_batches_ ? state.partition_info.batch_index.GetIndex() : 0,
                        .row = rows_.fetch_add(chunk.size())};
    if (chunk.size() > 0) state.local->Consume(chunk, first);
    return dd::SinkResultType::NEED_MORE_INPUT;
  }

  dd::SinkCombineResultType Combine(dd::ExecutionContext&,
                                    dd::OperatorSinkCombineInput& input) const override {
    auto& state = input.local_state.Cast<State>();
    state.local->Finish();
    return dd::SinkCombineResultType::FINISHED;
  }

 protected:
  dd::SourceResultType GetDataInternal(dd::ExecutionContext&, DataChunk&,
                                       dd::OperatorSourceInput&) const override {
    return dd::SourceResultType::FINISHED;
  }

 private:
  struct State final : dd::LocalSinkState {
    std::unique_ptr<duck::Sink::Local> local;
  };

  duck::Sink& sink_;
  bool ordered_;
  bool has_batches_;
  mutable std::atomic<uint64_t> rows_ = 0;
};

// The plan node of a sink. The node's expressions compute the columns that the sink receives.
class LogicalSink final : public dd::LogicalExtensionOperator {
 public:
  LogicalSink(Sink& sink, dd::TableIndex index) : sink_(sink), index_(index) {}

  std::string GetExtensionName() const override { return kFunction; }
  bool SupportSerialization() const override { return false; }
  dd::vector<dd::ColumnBinding> GetColumnBindings() override {
    return GenerateColumnBindings(index_, 1);
  }
  dd::vector<dd::TableIndex> GetTableIndex() const override { return {index_}; }

  dd::PhysicalOperator& CreatePlan(ClientContext& context,
                                   dd::PhysicalPlanGenerator& planner) override {
    dd::PhysicalOperator& child = planner.CreatePlan(*children[0]);
    Types column_types;
    for (const BoundExpr& column : expressions) column_types.push_back(column->GetReturnType());
    auto& projection = planner.Make<dd::PhysicalProjection>(
        std::move(column_types), std::move(expressions), child.estimated_cardinality);
    projection.children.push_back(child);

    const bool by_arrival = sink_.order() == Sink::Order::kArrival &&
                            dd::PhysicalPlanGenerator::PreserveInsertionOrder(context, child);
    auto& sink = planner.Make<PhysicalSink>(
        sink_, by_arrival || sink_.order() == Sink::Order::kStrict,
        by_arrival && dd::PhysicalPlanGenerator::UseBatchIndex(context, child));
    sink.children.push_back(projection);
    return sink;
  }

 protected:
  void ResolveTypes() override { types = {LogicalType::BOOLEAN}; }

 private:
  Sink& sink_;
  dd::TableIndex index_;
};

dd::unique_ptr<dd::LogicalOperator> BindSink(ClientContext& context,
                                             dd::TableFunctionBindInput& input,
                                             dd::TableIndex index, dd::vector<Identifier>& names) {
  const auto info = InfoOf<SinkInfo>(input);
  Relation query = BindRelation(*input.binder, *info->query);

  info->sink.Inspect(*query.plan);
  Types wanted;
  for (const BoundExpr& column : query.columns) wanted.push_back(column->GetReturnType());
  info->sink.Bind(query.names, wanted);
  auto sink = dd::make_uniq<LogicalSink>(info->sink, index);
  for (size_t i = 0; i < wanted.size(); ++i) {
    sink->expressions.push_back(info->sink.Cast(context, std::move(query.columns[i]), wanted[i]));
  }
  sink->children.push_back(std::move(query.plan));
  names = {"done"};
  return sink;
}

class CallbackSink final : public Sink {
 public:
  explicit CallbackSink(const std::function<void(DataChunk&)>& consume) : consume_(consume) {}
  std::unique_ptr<Local> MakeLocal() override { return std::make_unique<Caller>(consume_); }

 private:
  struct Caller final : Local {
    explicit Caller(const std::function<void(DataChunk&)>& consume) : consume(consume) {}
    void Consume(DataChunk& rows, Arrival) override { consume(rows); }
    const std::function<void(DataChunk&)>& consume;
  };

  const std::function<void(DataChunk&)>& consume_;
};

}  // namespace

void Drain(ClientContext& context, QueryNodePtr query, Sink& sink) {
  auto info = dd::make_shared_ptr<SinkInfo>(std::move(query), sink);
  Run(context, Statement(Select(ListOf(Star()), FunctionRef(kFunction, std::move(info), "sink"))));
}

void Drain(ClientContext& context, QueryNodePtr query,
           const std::function<void(DataChunk&)>& consume) {
  // DuckDB passes on only an error's text and SQLSTATE, so the error itself is kept here.
  std::mutex mutex;
  std::exception_ptr failure;
  const std::function<void(DataChunk&)> guarded = [&](DataChunk& rows) {
    try {
      consume(rows);
    } catch (const Error&) {
      const std::scoped_lock lock(mutex);
      if (!failure) failure = std::current_exception();
      throw;
    }
  };
  CallbackSink sink(guarded);
  try {
    Drain(context, std::move(query), sink);
  } catch (...) {
    if (failure) std::rethrow_exception(failure);
    throw;
  }
}

void RegisterSink(dd::ExtensionLoader& loader) {
  dd::TableFunction function(kFunction, {}, nullptr);
  function.bind_operator = BindSink;
  loader.RegisterFunction(std::move(function));
}

}  // namespace tarn::duck
