#include "tarn/pipeline.h"

#include "api/state.h"
#include "engine/duck/errors.h"
#include "pipeline/plan/loader.h"
#include "pipeline/run/runner.h"
#include "pipeline/status/status.h"

namespace tarn {

// A pipeline's plan, and the way to load it again. Each use of the pipeline gets sessions of its
// own.
class Pipeline::State {
 public:
  using Loader = std::function<std::shared_ptr<const pipeline::Plan>(ClientContext&)>;

  State(std::shared_ptr<Database::State> database, Loader loader)
      : database(std::move(database)), loader(std::move(loader)), plan(Load()) {}

  // Calls `body` with a new session, and turns whatever it throws into an Error.
  template <typename Body>
  auto InNewSession(const Body& body) const {
    const auto session = std::make_shared<Session::State>(database);
    std::optional<decltype(body(session))> result;
    session->Guard([&] { result.emplace(body(session)); });
    return std::move(result).value();
  }

  std::shared_ptr<const pipeline::Plan> Load() const {
    return InNewSession([&](const auto& session) { return loader(session->context()); });
  }

  const std::shared_ptr<Database::State> database;
  const Loader loader;
  std::shared_ptr<const pipeline::Plan> plan;
  pipeline::Control control;
};

Pipeline::Pipeline(const Database& database, const std::vector<std::string>& files,
                   const std::map<std::string, std::string>& parameters)
    : state_(std::make_unique<State>(database.state_, [=](ClientContext& context) {
        return pipeline::Load(context, files, parameters);
      })) {}
Pipeline::Pipeline(std::unique_ptr<State> state) : state_(std::move(state)) {}

Pipeline Pipeline::Replicate(const Database& database, const ReplicaOptions& replica) {
  return Pipeline(std::make_unique<State>(
      database.state_, [=](ClientContext& context) { return pipeline::Load(context, replica); }));
}

Pipeline::Pipeline(Pipeline&&) noexcept = default;
Pipeline& Pipeline::operator=(Pipeline&&) noexcept = default;
Pipeline::~Pipeline() = default;

std::vector<std::string> Pipeline::parameters() const {
  return {state_->plan->parameters.begin(), state_->plan->parameters.end()};
}

std::vector<FlowReport> Pipeline::Run(const RunOptions& options) {
  api::CheckWorkers(options.workers);
  const pipeline::Host host{.connect = [&] { return state_->database->Connect({}); },
                            .load = [&] { return state_->Load(); }};
  try {
    return pipeline::Run(host, state_->plan, options, state_->control);
  } catch (const std::exception& exception) {
    throw duck::Translate(exception);
  }
}

void Pipeline::Stop() { state_->control.stops = true; }

void Pipeline::Reload() { state_->control.reloads = true; }

std::vector<FlowState> Pipeline::flows() const { return state_->control.board.flows(); }

Pipeline::Activity Pipeline::activity() const { return state_->control.board.activity(); }

std::vector<FlowPlan> Pipeline::Check() {
  return state_->InNewSession([&](const auto& session) {
    state_->plan->Configure(session->context());
    return pipeline::Check(session->context(), state_->plan->graph);
  });
}

Result Pipeline::Status() {
  return state_->InNewSession([&](const auto& session) {
    state_->plan->Configure(session->context());
    sql::Outcome status = pipeline::Status(session->context(), state_->plan->graph);
    auto result = std::make_unique<Result::State>(session, std::move(status.rows));
    result->outcome.counts = std::move(status.counts);
    return Result(std::move(result));
  });
}

}  // namespace tarn
