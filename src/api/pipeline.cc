#include "tarn/pipeline.h"

#include "api/state.h"
#include "pipeline/plan/loader.h"
#include "pipeline/run/runner.h"
#include "pipeline/status/status.h"

namespace tarn {

// A pipeline's graph, and the private session in which its flows run.
class Pipeline::State {
 public:
  State(std::shared_ptr<Database::State> database, const std::vector<std::string>& files)
      : database(std::move(database)), files(files) {
    session->Guard([&] { graph = pipeline::Load(session->context(), files); });
  }

  template <typename Body>
  auto Guarded(const Body& body) {
    std::optional<decltype(body())> result;
    session->EndStatement();
    session->Guard([&] { result.emplace(body()); });
    return std::move(result).value();
  }

  const std::shared_ptr<Database::State> database;
  const std::vector<std::string> files;
  const std::shared_ptr<Session::State> session = std::make_shared<Session::State>(database);
  pipeline::Graph graph;
  pipeline::Control control;
};

Pipeline::Pipeline(const Database& database, const std::vector<std::string>& files)
    : state_(std::make_unique<State>(database.state_, files)) {}
Pipeline::Pipeline(Pipeline&&) noexcept = default;
Pipeline& Pipeline::operator=(Pipeline&&) noexcept = default;
Pipeline::~Pipeline() = default;

std::vector<FlowReport> Pipeline::Run(const RunOptions& options) {
  state_->session->Use(options.workers);
  return state_->Guarded([&] {
    return pipeline::Run(state_->session->context(), state_->graph, options, state_->control);
  });
}

void Pipeline::Stop() { state_->control.stops = true; }

Pipeline::Activity Pipeline::activity() const { return state_->control.activity(); }

std::vector<FlowPlan> Pipeline::Check() {
  // The check uses a scratch session, because it leaves its session with tables that do not exist.
  State scratch(state_->database, state_->files);
  return scratch.Guarded(
      [&] { return pipeline::Check(scratch.session->context(), scratch.graph); });
}

Result Pipeline::Status() {
  sql::Outcome status =
      state_->Guarded([&] { return pipeline::Status(state_->session->context(), state_->graph); });
  auto result = std::make_unique<Result::State>(state_->session, std::move(status.rows));
  result->outcome.counts = std::move(status.counts);
  return Result(std::move(result));
}

}  // namespace tarn
