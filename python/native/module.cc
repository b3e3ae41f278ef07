// tarn._native, on which the package is built. python/tarn/_native.pyi describes it.

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/text.h"
#include "cursor.h"
#include "pipelines.h"
#include "tarn/arrow.h"
#include "values.h"
#include "workers.h"

namespace tarn::python {
namespace {

using namespace nb::literals;
using Unlocked = nb::call_guard<nb::gil_scoped_release>;

void Raise(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object raised =
        nb::module_::import_("tarn.errors")
            .attr("from_state")(std::string(error.sqlstate()), AsText(error.message()));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

std::vector<Datum> ToDatums(const Values& values, nb::handle row) {
  std::vector<Datum> datums;
  for (const nb::handle value : row) datums.push_back(values.FromPython(value));
  return datums;
}

void BeginIfNeeded(Session& session, const Prepared& statement, bool autocommit) {
  if (!autocommit && statement.effect() == Effect::kRows && !session.in_transaction())
    session.Execute("BEGIN");
}

std::shared_ptr<Cursor> Execute(SharedSession& shared, const Prepared& statement, nb::handle row,
                                bool autocommit) {
  const std::vector<Datum> values = ToDatums(Values(), row);
  const auto self = shared.shared_from_this();
  return shared.Run([&](Session& session) {
    BeginIfNeeded(session, statement, autocommit);
    return std::make_shared<Cursor>(self, session.Execute(statement, values));
  });
}

std::map<std::string, int64_t> ExecuteMany(SharedSession& shared, const Prepared& statement,
                                           nb::handle given, bool autocommit) {
  const Values values;
  std::vector<std::vector<Datum>> rows;
  for (const nb::handle row : given) rows.push_back(ToDatums(values, row));
  return shared.Run([&](Session& session) {
    BeginIfNeeded(session, statement, autocommit);
    return session.ExecuteMany(statement, rows);
  });
}

// Returns the statements' warnings.
std::vector<std::string> ExecuteScript(SharedSession& shared, const std::string& sql,
                                       bool autocommit) {
  std::vector<std::string> warnings;
  shared.Run([&](Session& session) {
    const auto use = [&](Result& result) {
      while (result.Next()) continue;  // A script may run a query only to see if it fails.
      std::ranges::copy(result.warnings(), std::back_inserter(warnings));
    };
    session.ExecuteScript(sql, use, autocommit);
  });
  return warnings;
}

Rows Import(const Database& database, nb::handle capsule) {
  auto* stream =
      static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream"));
  if (stream == nullptr) throw nb::python_error();
  if (stream->release == nullptr) throw nb::value_error("This Arrow stream has been read already");
  const nb::gil_scoped_release release;
  return database.Import(*stream);
}

void BindSessions(nb::module_& module) {
  nb::class_<Rows>(module, "Rows");  // NOLINT(bugprone-unused-raii): it registers the type
  nb::class_<Prepared>(module, "Prepared").def_prop_ro("parameters", &Prepared::parameters);
  nb::class_<Database>(module, "Database")
      .def(
          "__init__",
          [](Database* self, std::string warehouse, uint64_t memory_bytes,
             std::optional<uint64_t> cache_bytes, int threads, bool read_only,
             std::string dialect) {
            DatabaseOptions options{.warehouse = std::move(warehouse),
                                    .memory_limit_bytes = memory_bytes,
                                    .threads = threads,
                                    .is_read_only = read_only,
                                    .dialect = std::move(dialect)};
            if (cache_bytes) options.cache_limit_bytes = *cache_bytes;
            new (self) Database(options);
          },
          nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), Unlocked())
      .def(
          "connect",
          [](const Database& self) { return std::make_shared<SharedSession>(self.Connect()); },
          Unlocked())
      .def("import_stream", Import);
  nb::class_<SharedSession>(module, "Session")
      .def("prepare",
           [](SharedSession& self, const std::string& sql) {
             return self.Use([&](Session& session) { return session.Prepare(sql); });
           })
      .def("execute", Execute)
      .def("execute_many", ExecuteMany)
      .def("execute_script", ExecuteScript)
      .def("register",
           [](SharedSession& self, const std::string& name, const Rows& rows) {
             self.Run([&](Session& session) { session.Register(name, rows); });
           })
      .def("unregister",
           [](SharedSession& self, const std::string& name) {
             self.Run([&](Session& session) { session.Unregister(name); });
           })
      .def(
          "use",
          [](SharedSession& self, nb::handle given) {
            const std::optional<Workers> workers = ToWorkers(given);
            self.Use([&](Session& session) { session.Use(workers); });
          },
          "workers"_a.none())
      .def("run_task",
           [](SharedSession& self, const nb::bytes& task) {
             const std::string_view bytes(task.c_str(), task.size());
             const std::string reply =
                 self.Run([&](Session& session) { return session.RunTask(bytes); });
             return nb::bytes(reply.data(), reply.size());
           })
      .def(
          "split",
          [](SharedSession& self, const std::string& query, int count) {
            return ToBytes(self.Run([&](Session& session) { return session.Split(query, count); }));
          })
      .def("read_task",
           [](SharedSession& self, const nb::bytes& task) {
             const std::string_view bytes(task.c_str(), task.size());
             return self.Run([&](Session& session) {
               return std::make_shared<Cursor>(self.shared_from_this(), session.ReadTask(bytes));
             });
           })
      .def("in_transaction",
           [](SharedSession& self) {
             return self.Use([](Session& session) { return session.in_transaction(); });
           })
      .def("cancel", &SharedSession::Cancel);
}

void BindCursors(nb::module_& module) {
  const auto columns = [](const Cursor& self) {
    nb::list list;
    for (const Column& column : self.columns())
      list.append(nb::make_tuple(column.name, column.type, column.data_type.precision,
                                 column.data_type.scale));
    return list;
  };
  nb::class_<Cursor>(module, "Cursor")
      .def_prop_ro("columns", columns)
      .def_prop_ro("summary", [](const Cursor& self) { return self.result().summary(); })
      .def_prop_ro("counts", [](const Cursor& self) { return self.result().counts(); })
      .def("warnings", &Cursor::Warnings)
      .def("rethrow_read_error", &Cursor::RethrowReadError)
      .def("fetch", &Cursor::Fetch)
      .def("stream", &Cursor::Stream);
}

}  // namespace
}  // namespace tarn::python

NB_MODULE(_native, module) {
  nanobind::set_leak_warnings(false);  // A daemon thread may hold a session until exit.
  nanobind::register_exception_translator(tarn::python::Raise);
  module.attr("version") = TARN_VERSION;
  tarn::python::BindSessions(module);
  tarn::python::BindCursors(module);
  tarn::python::BindPipelines(module);
}
