#include "frontend/cli/run.h"

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/time.h"
#include "frontend/cli/input.h"
#include "frontend/cli/pipeline.h"
#include "frontend/cli/serve.h"
#include "frontend/cli/shell/shell.h"
#include "frontend/cli/spark.h"

namespace tarn::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kUsage = 2;

constexpr const char* kExamples =
    R"x(With neither -c nor -f, a terminal gets the shell. Other standard input is read as statements.

Examples:
  tarn replicate postgresql://tarn@db.example.com/shop --continuous
  tarn -w /data/lake
  tarn -c "AUTO CDC INTO users FROM 'events/*.jsonl' KEYS (id) SEQUENCE BY lsn"
  tarn -c "SELECT *, _change_type FROM CHANGES(users)" --format csv
  tarn -w /data/lake -f nightly.sql
  tarn pipeline run pipeline.sql --continuous
  tarn serve --read-only)x";

constexpr const char* kServeExamples = R"x(Examples:
  tarn serve --allow /data/landing     then: psql -h localhost lake
  tarn serve --host 0.0.0.0 --password-file pw --tls-cert cert.pem --tls-key key.pem)x";

struct Arguments {
  DatabaseOptions database;
  std::vector<std::string> commands;
  std::string file;
  std::string format = "box";
  std::string log_format = "text";

  std::vector<std::string> pipeline_files;
  std::map<std::string, std::string> parameters;
  ReplicaOptions replica;
  bool checks_replica = false;
  RunArguments run;
  std::optional<std::string> spark_master;
  std::optional<int64_t> max_lag_ms;

  ServeOptions serve;
};

std::string SizeInBytes(const std::string& text) {
  const std::optional<int64_t> bytes = ParseSize(Trim(text));
  if (!bytes) throw CLI::ValidationError("it takes a size such as 512MB or 4GiB");
  return std::to_string(*bytes);
}

void Declare(CLI::App& app, Arguments& arguments) {
  constexpr uint64_t kMinMemory = uint64_t{32} << 20;
  app.set_version_flag("--version", "tarn " TARN_VERSION);
  app.footer(kExamples);
  app.add_option("-c,--command", arguments.commands, "Statements to run; may be repeated")
      ->type_name("SQL")
      ->allow_extra_args(false);
  app.add_option("-f,--file", arguments.file, "A file of statements, run after any -c")
      ->option_text("FILE")
      ->check(CLI::ExistingPath);
  app.add_option("-w,--warehouse", arguments.database.warehouse,
                 "The warehouse; ./warehouse by default")
      ->type_name("DIR")
      ->envname("TARN_WAREHOUSE");
  app.add_option("--format", arguments.format, "box (the default), csv, json, jsonl or markdown")
      ->option_text("FORMAT")
      ->check(CLI::IsMember(Formats()));
  app.add_option("--log-format", arguments.log_format,
                 "text (the default) or json, on standard error")
      ->option_text("FORMAT")
      ->check(CLI::IsMember({"text", "json"}));
  app.add_option("--memory-limit", arguments.database.memory_limit_bytes,
                 "As in 512MB or 4GiB; more spills to disk")
      ->option_text("SIZE")
      ->transform(SizeInBytes)
      ->check(CLI::Range(kMinMemory, uint64_t{1} << 60));
  app.add_option("--cache-limit", arguments.database.cache_limit_bytes,
                 "The local cache's size on disk; 10GB by default, and 0 for none")
      ->option_text("SIZE")
      ->transform(SizeInBytes);
  app.add_option("--threads", arguments.database.threads, "One for each core by default")
      ->option_text("N")
      ->check(CLI::Range(1, 4096));
  app.add_option("--dialect", arguments.database.dialect,
                 "Whose SQL to speak: tarn, the default, or spark")
      ->option_text("NAME")
      ->check(CLI::IsMember({"tarn", "spark"}, CLI::ignore_case));
}

void DeclareDuration(CLI::App& app, const std::string& flag, const std::string& help,
                     const std::function<void(int64_t)>& set) {
  const auto parse = [=](const std::string& text) {
    const int64_t millis = ParseDuration(text).value_or(0);
    if (millis < 1) throw CLI::ValidationError(flag, "it takes a time such as 500ms, 5s or 15m");
    set(millis);
  };
  app.add_option_function<std::string>(flag, parse, help)->option_text("TIME");
}

void DeclareListen(CLI::App& app, std::optional<monitor::ListenAddress>& address) {
  const auto parse = [&](const std::string& text) {
    address = monitor::ListenAddress::Parse(text);
    if (!address)
      throw CLI::ValidationError(
          "--listen", "it takes a port, or a host and a port, as in 9464 or 0.0.0.0:9464");
  };
  app.add_option_function<std::string>("--listen", parse,
                                       "Serve a status page and metrics; a port alone is local")
      ->option_text("ADDRESS");
}

void DeclarePairs(CLI::App& app, const char* flag, const char* help,
                  std::map<std::string, std::string>& pairs) {
  const auto parse = [&pairs, flag](const std::string& text) {
    const size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos)
      throw CLI::ValidationError(flag, "it takes NAME=VALUE");
    pairs[text.substr(0, equals)] = text.substr(equals + 1);
  };
  app.add_option_function<std::string>(flag, parse, help)
      ->option_text("NAME=VALUE")
      ->trigger_on_parse();
}

CLI::Option* AddNames(CLI::App& app, const char* flag, std::vector<std::string>& names,
                      const char* help) {
  return app.add_option(flag, names, help)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->option_text("A,B");
}

CLI::App& AddSubcommand(CLI::App& app, const char* name, const char* help) {
  return *app.add_subcommand(name, help)
              ->fallthrough()
              ->excludes(app.get_option("--command"))
              ->excludes(app.get_option("--file"));
}

void DeclareServe(CLI::App& app, Arguments& arguments) {
  CLI::App& serve = AddSubcommand(app, "serve", "Answer psql, JDBC and other PostgreSQL clients");
  serve.footer(kServeExamples);
  server::ServerOptions& options = arguments.serve.server;
  serve.add_option("--host", options.host, "localhost by default; any other needs a password")
      ->option_text("HOST");
  serve.add_option("--port", options.port, "5432 by default; 0 takes any that is free")
      ->option_text("N")
      ->check(CLI::Range(0, 65'535));
  serve.add_flag("--read-only", arguments.database.is_read_only, "Refuse every write");
  const auto add_file = [&](const char* flag, std::string& path, const char* help) {
    return serve.add_option(flag, path, help)->option_text("FILE")->check(CLI::ExistingPath);
  };
  add_file("--password-file", arguments.serve.password_file,
           "A file whose first line is the password");
  CLI::Option* certificate =
      add_file("--tls-cert", options.certificate_file, "A certificate, in PEM");
  certificate->needs(
      add_file("--tls-key", options.key_file, "The certificate's key, in PEM")->needs(certificate));
  serve
      .add_option("--allow", arguments.serve.allowed,
                  "A folder that clients may use; may be repeated")
      ->option_text("DIR")
      ->allow_extra_args(false)
      ->check(CLI::ExistingDirectory);
  serve.add_option("--max-connections", options.max_connections, "100 by default")
      ->option_text("N")
      ->check(CLI::Range(1, 10'000));
  DeclareDuration(serve, "--idle-timeout",
                  "Cut off a client that is silent for so long; 1h by default",
                  [&](int64_t millis) { options.idle_ms = millis; });
  DeclareListen(serve, arguments.serve.listen);
}

void DeclarePipeline(CLI::App& app, Arguments& arguments) {
  CLI::App& pipeline =
      AddSubcommand(app, "pipeline", "Keep the tables that SQL files declare up to date");
  pipeline.require_subcommand(1);
  const auto add = [&](const char* name, const char* help) -> CLI::App& {
    CLI::App& command = *pipeline.add_subcommand(name, help);
    command.add_option("FILE", arguments.pipeline_files, "The pipeline's files")
        ->required()
        ->option_text(" ")
        ->check(CLI::ExistingFile);
    DeclarePairs(command, "--set", "The value of ${NAME} in the files; may be repeated",
                 arguments.parameters);
    return command;
  };
  RunOptions& options = arguments.run.options;
  CLI::App& run = add("run", "Handle the input that is there");
  run.add_flag("--continuous", options.continuous,
               "Run until SIGINT or SIGTERM; SIGHUP reloads the files");
  DeclareDuration(run, "--poll", "How often a continuous run looks for input; 5s by default",
                  [&](int64_t millis) { options.poll_ms = millis; });
  AddNames(run, "--refresh", options.refresh, "Run only the flows of these tables");
  run.add_flag("--force", options.force, "Refresh in full even if input that was once read is gone")
      ->needs(AddNames(run, "--full-refresh", options.full_refresh,
                       "Build these tables again from all their input"));
  run.add_option("--spark", arguments.spark_master,
                 "Apply changes and compact on this Spark cluster")
      ->option_text("MASTER_URL");
  DeclareListen(run, arguments.run.listen);
  add("check", "Resolve every flow and draw the graph, and write nothing");
  DeclareDuration(add("status", "Show each flow's last success and its backlog"), "--max-lag",
                  "Exit with 1 if any input has waited longer",
                  [&](int64_t millis) { arguments.max_lag_ms = millis; });
}

void DeclareReplicate(CLI::App& app, Arguments& arguments) {
  CLI::App& command =
      AddSubcommand(app, "replicate", "Copy a live database, and keep its tables up to date");
  ReplicaOptions& replica = arguments.replica;
  command
      .add_option(
          "URI", replica.uri,
          "As in postgresql://user@host/shop, mysql://user@host/shop or kafka://host/shop.*")
      ->required()
      ->option_text(" ");
  command.add_option("--into", replica.name, "The namespace; the database's name by default")
      ->option_text("NAME");
  command.add_flag("--continuous", arguments.run.options.continuous, "Run until SIGINT or SIGTERM");
  command.add_flag("--check", arguments.checks_replica,
                   "Only test the source's settings, rights and tables");
  command.add_option("--using", replica.format, "iceberg (the default) or delta")
      ->option_text("FORMAT");
  AddNames(command, "--tables", replica.tables,
           "Only these tables, as in public.*,billing.invoices");
  AddNames(command, "--except", replica.except, "Not these tables, as in audit_*");
  DeclareDuration(command, "--interval", "The time between commits; 5s by default",
                  [&](int64_t millis) { arguments.run.options.poll_ms = millis; });
  DeclarePairs(command, "--with", "An option, as in on_gap=recopy; may be repeated",
               replica.options);
  AddNames(command, "--full-refresh", arguments.run.options.full_refresh,
           "Copy these tables again, as in shop.orders");
  DeclareListen(command, arguments.run.listen);
}

std::vector<std::string> Scripts(const Arguments& arguments) {
  std::vector<std::string> scripts = arguments.commands;
  if (!arguments.file.empty()) scripts.push_back(ReadFile(arguments.file));
  if (scripts.empty()) scripts.push_back(ReadAll(stdin, "standard input"));
  return scripts;
}

void RunScripts(const Arguments& arguments, const Logger& log) {
  const std::vector<std::string> scripts = Scripts(arguments);
  Session session = Database(arguments.database).Connect();
  for (const std::string& script : scripts) {
    session.ExecuteScript(script, [&](Result& result) {
      log.Report(result);
      const size_t reported = result.warnings().size();
      PrintRows(result, Formats().at(arguments.format), stdout);
      log.Warn(result, reported);
    });
  }
  if (session.in_transaction()) {
    Fail(sqlstate::kInTransaction,
         "The statements ended without COMMIT, so their transaction was rolled back");
  }
}

bool UsePipeline(const CLI::App& command, const Arguments& arguments, const Logger& log) {
  const Database database(arguments.database);
  Pipeline pipeline(database, arguments.pipeline_files, arguments.parameters);
  const std::vector<std::string> used = pipeline.parameters();
  for (const auto& [name, value] : arguments.parameters) {
    if (std::ranges::count(used, name) == 0)
      log.Warn(Format("The pipeline has no parameter {}, which --set gives.{}", name,
                      Suggest(used, name)),
               {});
  }
  if (command.got_subcommand("run")) {
    RunArguments run = arguments.run;
    run.title = Join(arguments.pipeline_files, ", ");
    if (arguments.spark_master) run.options.workers = StartSpark(*arguments.spark_master);
    return RunPipeline(database, pipeline, std::move(run), log);
  }
  if (command.got_subcommand("check")) return CheckPipeline(pipeline, log);
  return ShowPipelineStatus(pipeline, arguments.max_lag_ms, Formats().at(arguments.format), log);
}

bool Replicate(const Arguments& arguments, const Logger& log) {
  const Database database(arguments.database);
  Pipeline pipeline = Pipeline::Replicate(database, arguments.replica);
  if (arguments.checks_replica) return CheckPipeline(pipeline, log);
  RunArguments run = arguments.run;
  run.title = "replicate";
  return RunPipeline(database, pipeline, std::move(run), log);
}

}  // namespace

int Run(int argc, char** argv) {
  CLI::App app(
      "Tarn keeps Iceberg and Delta tables in step with streams of changes, and reads their "
      "changes back.",
      "tarn");
  Arguments arguments;
  Declare(app, arguments);
  DeclareReplicate(app, arguments);
  DeclarePipeline(app, arguments);
  DeclareServe(app, arguments);
  app.require_subcommand(0, 1);
  // The message repeats an argument that was not expected, which may be a URI.
  app.failure_message([](const CLI::App* command, const CLI::Error& error) {
    return HidePasswords(CLI::FailureMessage::simple(command, error));
  });
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsage;
  }

  // With SIGXFSZ ignored, a file size limit fails the write, and the statement can clean up.
  std::signal(SIGXFSZ, SIG_IGN);
  const bool is_service = app.got_subcommand("serve") || app.got_subcommand("replicate") ||
                          app.get_subcommand("pipeline")->got_subcommand("run");
  const Logger log(arguments.log_format == "json", is_service);
  try {
    if (app.got_subcommand("replicate")) return Replicate(arguments, log) ? 0 : kFailed;
    if (app.got_subcommand("pipeline"))
      return UsePipeline(*app.get_subcommand("pipeline"), arguments, log) ? 0 : kFailed;
    if (app.got_subcommand("serve")) {
      Serve(arguments.database, arguments.serve, log);
    } else if (arguments.commands.empty() && arguments.file.empty() &&
               ::isatty(STDIN_FILENO) != 0) {
      RunShell(arguments.database, Formats().at(arguments.format), log);
    } else {
      RunScripts(arguments, log);
    }
  } catch (const Error& error) {
    std::fflush(stdout);
    log.Report(error);
    return kFailed;
  }
  return 0;
}

}  // namespace tarn::cli
