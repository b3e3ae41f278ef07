#include "frontend/cli/shell/editor.h"

#include <histedit.h>
#include <langinfo.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "frontend/cli/terminal.h"

namespace tarn::cli {
namespace {

constexpr int kHistoryEntries = 2'000;

// The editor runs libedit's built-in actions by pushing these keys, which no terminal sends.
constexpr const char* kAccept = "\x1b[901~";
constexpr const char* kEarlier = "\x1b[902~";
constexpr const char* kLater = "\x1b[903~";

std::string HistoryFile() {
  if (const char* file = std::getenv("TARN_HISTORY")) return file;
  if (const char* state = std::getenv("XDG_STATE_HOME")) return Format("{}/tarn/history", state);
  const char* home = std::getenv("HOME");
  return home != nullptr ? Format("{}/.local/state/tarn/history", home) : "";
}

editline* StartLibedit() {
  // SQL is UTF-8 whatever the locale says.
  if (std::setlocale(LC_CTYPE, "") == nullptr ||
      std::string_view(::nl_langinfo(CODESET)) != "UTF-8")
    std::setlocale(LC_CTYPE, "C.UTF-8");
  // The bundled ncurses would otherwise look for terminfo only where it was built.
  ::setenv("TERMINFO_DIRS", "/etc/terminfo:/lib/terminfo:/usr/share/terminfo:", 0);
  return el_init("tarn", stdin, stderr, stderr);
}

Editor& EditorOf(editline* line) {
  void* editor = nullptr;
  el_get(line, EL_CLIENTDATA, &editor);
  return *static_cast<Editor*>(editor);
}

// The entry that is being edited. Offsets count characters, not bytes.
struct Lines {
  explicit Lines(editline* line)
      : text(el_wline(line)->buffer, el_wline(line)->lastchar),
        cursor(el_wline(line)->cursor - text.data()) {}

  size_t StartOf(size_t place) const { return text.substr(0, place).rfind(L'\n') + 1; }
  size_t EndOf(size_t place) const { return std::min(text.find(L'\n', place), text.size()); }

  // The offset in the line of `place` that is directly above or below the cursor. The first line is
  // indented by the prompt.
  size_t InSameColumn(size_t place, size_t prompt_width) const {
    const auto indent = [&](size_t of) { return StartOf(of) == 0 ? prompt_width : 0; };
    const size_t column = std::max(cursor - StartOf(cursor) + indent(cursor), indent(place));
    return std::min(StartOf(place) + column - indent(place), EndOf(place));
  }

  std::wstring_view text;
  size_t cursor;
};

bool IsPasting() {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  return ::poll(&input, 1, 0) > 0;
}

bool StartsCharacter(char byte) { return !IsContinuationByte(byte); }

std::string CommonStart(const std::vector<std::string>& choices) {
  const std::string& first = choices.front();
  size_t length = first.size();
  for (const std::string& choice : choices)
    length = std::min<size_t>(length, std::ranges::mismatch(first, choice).in1 - first.begin());
  while (length > 0 && !StartsCharacter(first[length])) --length;
  return first.substr(0, length);
}

void ShowChoices(const std::vector<std::string>& choices, size_t lines_below) {
  constexpr size_t kMaxShown = 60;
  const size_t shown = std::min(choices.size(), kMaxShown);
  size_t width = 0;
  for (size_t i = 0; i < shown; ++i) width = std::max(width, Width(TerminalCell(choices[i])) + 2);
  const size_t across = std::max<size_t>(TerminalWidth(STDERR_FILENO) / width, 1);
  std::string text(lines_below, '\n');
  for (size_t i = 0; i < shown; ++i) {
    const std::string cell = TerminalCell(choices[i]);
    text += (i % across == 0 ? "\n" : "") + cell + std::string(width - Width(cell), ' ');
  }
  if (shown < choices.size()) text += Format("\nand {} more", choices.size() - shown);
  std::fputs((text + "\n").c_str(), stderr);
}

}  // namespace

template <unsigned char (Editor::*kAction)()>
void Editor::Bind(const char* name, std::initializer_list<const char*> keys) {
  const auto call = +[](editline* line, int) { return (EditorOf(line).*kAction)(); };
  el_set(line_.get(), EL_ADDFN, name, name, call);
  for (const char* key : keys) el_set(line_.get(), EL_BIND, key, name, nullptr);
}

Editor::Editor(Hooks hooks)
    : hooks_(std::move(hooks)),
      history_file_(HistoryFile()),
      history_(history_init(), history_end),
      line_(StartLibedit(), el_end) {
  if (!history_ || !line_) Fail(sqlstate::kIo, "Cannot use this terminal");
  HistEvent event;
  history(history_.get(), &event, H_SETSIZE, kHistoryEntries);
  history(history_.get(), &event, H_SETUNIQUE, 1);
  history(history_.get(), &event, H_LOAD, history_file_.c_str());

  editline* line = line_.get();
  el_set(line, EL_CLIENTDATA, this);
  el_set(line, EL_EDITOR, "emacs");
  el_set(line, EL_SIGNAL, 1);
  el_set(line, EL_HIST, history, history_.get());
  el_set(line, EL_PROMPT, +[](editline* of) { return EditorOf(of).prompt_.data(); });
  for (const auto& [key, action] : {std::pair(kAccept, "ed-newline"),
                                    {kEarlier, "ed-prev-history"},
                                    {kLater, "ed-next-history"},
                                    {"^R", "em-inc-search-prev"},
                                    {"^W", "ed-delete-prev-word"},
                                    {"\x1b[3~", "ed-delete-next-char"},
                                    {"\x1b[1;5C", "em-next-word"},
                                    {"\x1b[1;5D", "ed-prev-word"}}) {
    el_set(line, EL_BIND, key, action, nullptr);
  }
  // Read Ctrl-C as a key. As a signal, it would be lost whenever it came between two reads.
  el_set(line, EL_SETTY, "-d", "-intr", nullptr);
  Bind<&Editor::Drop>("tarn-drop", {"^C"});
  Bind<&Editor::Enter>("tarn-enter", {"\n", "\r"});
  Bind<&Editor::NewLine>("tarn-new-line", {"\x1b\n", "\x1b\r"});
  Bind<&Editor::Up>("tarn-up", {"\x1b[A", "\x1bOA"});
  Bind<&Editor::Down>("tarn-down", {"\x1b[B", "\x1bOB"});
  Bind<&Editor::Home>("tarn-home", {"^A", "\x1b[H", "\x1bOH", "\x1b[1~"});
  Bind<&Editor::End>("tarn-end", {"^E", "\x1b[F", "\x1bOF", "\x1b[4~"});
  Bind<&Editor::Complete>("tarn-complete", {"\t"});
}

std::optional<std::string> Editor::Read(std::string prompt) {
  prompt_ = std::move(prompt);
  int count = 0;
  const char* text = el_gets(line_.get(), &count);
  if (text == nullptr) {
    const bool is_interrupted = std::exchange(is_dropped_, false) || (count < 0 && errno == EINTR);
    const size_t lines_below = std::ranges::count(entry().substr(cursor()), '\n');
    std::fputs(std::string(lines_below + 1, '\n').c_str(), stderr);
    return is_interrupted ? std::optional<std::string>("") : std::nullopt;
  }
  std::string entry = text;
  entry.erase(entry.find_last_not_of(" \t\n") + 1);
  if (!entry.empty()) AddToHistory(entry);
  return entry;
}

// Reloads the history file first, since another shell may have added to it. If the file cannot be
// written, the history is still kept in memory.
void Editor::AddToHistory(const std::string& entry) {
  HistEvent event;
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path(history_file_).parent_path(), ignored);
  if (std::filesystem::is_regular_file(history_file_, ignored) &&
      ::access(history_file_.c_str(), W_OK) == 0) {
    // libedit creates the file readable only by its owner, but does not restrict an existing file.
    std::filesystem::permissions(
        history_file_, std::filesystem::perms::group_all | std::filesystem::perms::others_all,
        std::filesystem::perm_options::remove, ignored);
    history(history_.get(), &event, H_CLEAR);
    history(history_.get(), &event, H_LOAD, history_file_.c_str());
  }
  history(history_.get(), &event, H_ENTER, entry.c_str());
  history(history_.get(), &event, H_SAVE, history_file_.c_str());
}

std::string_view Editor::entry() const {
  const LineInfo* line = el_line(line_.get());
  return {line->buffer, line->lastchar};
}

size_t Editor::cursor() const {
  const LineInfo* line = el_line(line_.get());
  return line->cursor - line->buffer;
}

unsigned char Editor::Run(const char* keys) {
  el_push(line_.get(), keys);
  return CC_NORM;
}

unsigned char Editor::Enter() { return hooks_.is_complete(entry()) ? Run(kAccept) : NewLine(); }

unsigned char Editor::Drop() {
  is_dropped_ = true;
  return CC_EOF;
}

unsigned char Editor::NewLine() {
  el_insertstr(line_.get(), "\n");
  return CC_REFRESH;
}

unsigned char Editor::MoveTo(size_t place) {
  const int steps = static_cast<int>(place - Lines(line_.get()).cursor);
  el_cursor(line_.get(), steps);
  return CC_CURSOR;
}

unsigned char Editor::Home() {
  const Lines lines(line_.get());
  return MoveTo(lines.StartOf(lines.cursor));
}

unsigned char Editor::End() {
  const Lines lines(line_.get());
  return MoveTo(lines.EndOf(lines.cursor));
}

unsigned char Editor::Up() {
  const Lines lines(line_.get());
  const size_t start = lines.StartOf(lines.cursor);
  return start == 0 ? Run(kEarlier) : MoveTo(lines.InSameColumn(start - 1, Width(prompt_)));
}

unsigned char Editor::Down() {
  const Lines lines(line_.get());
  const size_t end = lines.EndOf(lines.cursor);
  return end == lines.text.size() ? Run(kLater)
                                  : MoveTo(lines.InSameColumn(end + 1, Width(prompt_)));
}

unsigned char Editor::Complete() {
  const std::string text(entry());
  const size_t at = cursor();
  const size_t last = at == 0 ? std::string::npos : text.find_last_not_of(" \t", at - 1);
  if (last == std::string::npos || text[last] == '\n' || IsPasting()) {
    el_insertstr(line_.get(), "\t");
    return CC_REFRESH;
  }
  const auto [typed, choices] = hooks_.complete(text, at);
  if (choices.empty()) return CC_ERROR;
  const std::string common = CommonStart(choices);
  if (choices.size() > 1 && common.size() <= typed) {
    ShowChoices(choices, std::ranges::count(text.substr(at), '\n'));
    return CC_REDISPLAY;
  }
  el_deletestr(line_.get(), std::ranges::count_if(text.substr(at - typed, typed), StartsCharacter));
  el_insertstr(line_.get(), common.c_str());
  return CC_REFRESH;
}

}  // namespace tarn::cli
