#include "pipelines.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/text.h"
#include "interruptible.h"
#include "tarn/pipeline.h"
#include "values.h"
#include "workers.h"

namespace tarn::python {
namespace {

using namespace nb::literals;
using Names = std::vector<std::string>;

nb::object ToPython(const std::optional<Error>& error) {
  if (!error) return nb::none();
  return nb::module_::import_("tarn.errors")
      .attr("from_state")(std::string(error->sqlstate()), AsText(error->message()));
}

nb::object PipelineClass(const char* type) {
  return nb::module_::import_("tarn.pipeline").attr(type);
}

nb::object ToPython(const std::optional<ViewRefresh>& refresh) {
  return refresh ? PipelineClass("ViewRefresh")(refresh->method, refresh->reason) : nb::none();
}

nb::object ToPython(const FlowReport& report) {
  constexpr std::array kOutcomes = {"up to date", "done",    "waiting",
                                    "failed",     "skipped", "no flow"};
  return PipelineClass("FlowReport")(
      report.flow, report.table, kOutcomes.at(static_cast<size_t>(report.outcome)), report.batches,
      report.elapsed_ms, report.counts, report.violations, report.version, report.warnings,
      ToPython(report.error), ToPython(report.refresh));
}

Pipeline Replicate(const Database& database, std::string uri, std::string name, std::string format,
                   Names tables, Names except, std::map<std::string, std::string> options) {
  return Pipeline::Replicate(database, {.uri = std::move(uri),
                                        .name = std::move(name),
                                        .format = std::move(format),
                                        .tables = std::move(tables),
                                        .except = std::move(except),
                                        .options = std::move(options)});
}

nb::list Run(Pipeline& pipeline, bool continuous, int64_t poll_ms, Names refresh,
             Names full_refresh, bool force, const nb::object& on_batch, nb::handle workers) {
  RunOptions options{.continuous = continuous,
                     .poll_ms = poll_ms,
                     .refresh = std::move(refresh),
                     .full_refresh = std::move(full_refresh),
                     .force = force};
  options.workers = ToWorkers(workers);
  std::exception_ptr raised;
  options.on_batch = [&](const FlowReport& report) {
    const nb::gil_scoped_acquire acquire;
    try {
      if (!on_batch.is_none() && !raised) on_batch(ToPython(report));
    } catch (const std::exception&) {
      raised = std::current_exception();
      pipeline.Stop();
    }
  };
  const auto reports =
      Interruptible([&] { return pipeline.Run(options); }, [&] { pipeline.Stop(); });
  if (raised) std::rethrow_exception(raised);
  nb::list list;
  for (const FlowReport& report : reports) list.append(ToPython(report));
  return list;
}

nb::list Check(Pipeline& pipeline) {
  nb::list list;
  for (const FlowPlan& plan : Interruptible([&] { return pipeline.Check(); }, [] {})) {
    list.append(PipelineClass("FlowPlan")(plan.flow, plan.table, plan.kind, plan.inputs,
                                          plan.is_checked, ToPython(plan.error), plan.warnings,
                                          ToPython(plan.refresh)));
  }
  return list;
}

nb::list Status(Pipeline& pipeline) {
  Result result = Interruptible([&] { return pipeline.Status(); }, [] {});
  const Values values;
  nb::list list;
  while (result.Next()) {
    const nb::dict row;
    for (size_t i = 0; const Column& column : result.columns())
      row[column.name.c_str()] = values.ToPython(result.Get(i++), column.data_type);
    list.append(row);
  }
  return list;
}

}  // namespace

void BindPipelines(nb::module_& module) {
  nb::class_<Pipeline>(module, "Pipeline")
      .def(nb::init<const Database&, const Names&, const std::map<std::string, std::string>&>(),
           nb::call_guard<nb::gil_scoped_release>())
      .def_static("replicate", Replicate, nb::call_guard<nb::gil_scoped_release>())
      .def("run", Run, "continuous"_a, "poll_ms"_a, "refresh"_a, "full_refresh"_a, "force"_a,
           "on_batch"_a.none(), "workers"_a.none())
      .def("stop", &Pipeline::Stop)
      .def("check", Check)
      .def("status", Status);
}

}  // namespace tarn::python
