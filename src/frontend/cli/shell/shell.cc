#include "frontend/cli/shell/shell.h"

#include <unistd.h>

#include <chrono>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "frontend/cli/input.h"
#include "frontend/cli/live_line.h"
#include "frontend/cli/on_signal.h"
#include "frontend/cli/shell/completer.h"
#include "frontend/cli/shell/page.h"
#include "frontend/cli/terminal.h"

namespace tarn::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr const char* kHelp =
    R"x(End a statement with ; to run it. Until then Enter starts a new line.

  Tab          complete a keyword, a table or a column
  Up, Down     move between lines, then through the history; Ctrl-R searches it
  Alt-Enter    start a new line even after a ;
  Ctrl-C       cancel the statement, or drop what has been typed
  Ctrl-D       leave; so do .quit and exit

  .format F    box, csv, json, jsonl or markdown
  .rows N      show a box's first N rows, fitted to the terminal; .rows all shows everything
  .timer on    or off
  .read FILE   run a file's statements

Try:
  SHOW TABLES;
  CREATE TABLE users (id BIGINT, name STRING);
  AUTO CDC INTO users FROM 'events/*.jsonl' KEYS (id) SEQUENCE BY lsn;
  SELECT *, _change_type FROM CHANGES(users);
)x";

bool IsQuit(std::string_view entry) {
  if (entry.ends_with(';')) entry.remove_suffix(1);
  const std::string word = Lower(entry);
  return word == ".quit" || word == ".exit" || word == "exit" || word == "quit" || word == "\\q";
}

// Whether `entry` is a command of the shell itself, such as .help, rather than SQL.
bool IsShellCommand(std::string_view entry) {
  return entry.starts_with('.') || entry.starts_with('\\') || IsQuit(entry) || entry == "help";
}

bool IsComplete(const Session& session, std::string_view entry) {
  const std::vector<SqlToken> tokens = TokenizeSql(
      entry, SIZE_MAX, session.dialect() == "spark" ? SqlStrings::kSpark : SqlStrings::kStandard);
  return tokens.empty() || tokens.back().Is(";") || IsShellCommand(Trim(entry));
}

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

std::string ProgressLine(double seconds, std::optional<double> progress) {
  constexpr int kCells = 30;
  if (seconds < 0.5) return "";
  if (!progress) return Format("Working, {:.1f} s. Ctrl-C cancels.", seconds);
  std::string bar;
  for (int i = 0; i < kCells; ++i) bar += i < static_cast<int>(*progress * kCells) ? "█" : "░";
  return Format("{} {:3}%, {:.1f} s. Ctrl-C cancels.", bar, static_cast<int>(*progress * 100),
                seconds);
}

class Shell {
 public:
  Shell(const DatabaseOptions& options, OutputFormat format, const Logger& log)
      : session_(Database(options).Connect({.tracks_progress = true})),
        format_(format),
        log_(log) {}

  void Run() {
    const OnSignal cancel({SIGINT}, OnSignal::kAlways, [&] { session_.Cancel(); });
    Completer completer(session_);
    Editor editor(
        {.is_complete = [&](std::string_view entry) { return IsComplete(session_, entry); },
         .complete = [&](std::string_view entry,
                         size_t cursor) { return completer.Complete(entry, cursor); }});
    for (std::optional<std::string> entry;
         (entry = editor.Read(Prompt())) && !IsQuit(Trim(*entry));) {
      try {
        IsShellCommand(Trim(*entry)) ? RunShellCommand(Trim(*entry)) : RunStatements(*entry);
      } catch (const Error& error) {
        std::fflush(stdout);
        log_.Report(error);
      }
    }
    if (session_.in_transaction()) log_.Warn("The open transaction was rolled back.", {});
  }

 private:
  std::string Prompt() {
    std::string place = "tarn";
    try {
      Result current = session_.Execute("SHOW CURRENT NAMESPACE");
      current.Next();
      place = TerminalCell(current.Text(0)) + "." + TerminalCell(current.Text(1));
    } catch (const Error&) {
      place += "?";  // Ctrl-C cancelled this query too
    }
    return place + (session_.in_transaction() ? "*> " : "> ");
  }

  void RunShellCommand(std::string_view entry) {
    if (entry.ends_with(';')) entry.remove_suffix(1);
    const std::string_view command = entry.substr(0, entry.find(' '));
    const std::string argument(Trim(entry.substr(command.size())));
    const auto number = ParseInteger(argument);
    if (command == ".help" || command == "help" || command == "\\?") {
      Write(stdout, kHelp);
      Flush(stdout);
    } else if (command == ".format" && Formats().contains(argument)) {
      format_ = Formats().at(argument);
    } else if (command == ".rows" && (argument == "all" || number > 0)) {
      max_rows_ = number;
    } else if (command == ".timer" && ParseBoolean(argument)) {
      is_timed_ = *ParseBoolean(argument);
    } else if (command == ".read" && !argument.empty()) {
      RunStatements(ReadFile(argument));
    } else {
      Fail(sqlstate::kSyntax, "The shell has no command '{}'. .help lists its commands.",
           Excerpt(entry));
    }
  }

  void RunStatements(const std::string& sql) {
    std::atomic<Clock::time_point> start = Clock::now();
    LiveLine line([&] { return ProgressLine(SecondsSince(start), session_.progress()); });
    session_.ExecuteScript(sql, [&](Result& result) {
      const size_t reported = result.warnings().size();
      line.Above([&] { log_.Report(result); });
      std::optional<Page> page;
      if (IsPaged(result)) page.emplace(result, *max_rows_);
      line.Above([&] {
        page ? page->Print(TerminalWidth(STDOUT_FILENO), stdout)
             : PrintRows(result, format_, stdout);
        Flush(stdout);
        log_.Warn(result, reported);
        std::vector<std::string> footer;
        if (page) footer.push_back(page->Footer());
        if (is_timed_) footer.push_back(Format("{:.3f} s", SecondsSince(start)));
        if (!footer.empty()) log_.Info(Join(footer, ", "), {});
        start = Clock::now();
      });
    });
  }

  bool IsPaged(const Result& result) const {
    return format_ == OutputFormat::kBox && max_rows_ && !result.columns().empty() &&
           !IsPlan(result) && ::isatty(STDOUT_FILENO) != 0;
  }

  Session session_;
  OutputFormat format_;
  const Logger& log_;
  std::optional<size_t> max_rows_ = 100;
  bool is_timed_ = true;
};

}  // namespace

void RunShell(const DatabaseOptions& options, OutputFormat format, const Logger& log) {
  Shell shell(options, format, log);
  log.Info(Format("Tarn " TARN_VERSION ", on '{}'. .help says more.", options.warehouse), {});
  shell.Run();
}

}  // namespace tarn::cli
