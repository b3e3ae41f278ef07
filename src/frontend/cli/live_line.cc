#include "frontend/cli/live_line.h"

#include <unistd.h>

#include <chrono>
#include <cstdio>

#include "frontend/cli/terminal.h"

namespace tarn::cli {

LiveLine::LiveLine(std::function<std::string()> text) {
  if (!text || ::isatty(STDERR_FILENO) == 0) return;
  thread_ = std::thread([this, text = std::move(text)] {
    std::unique_lock lock(mutex_);
    while (!wake_.wait_for(lock, std::chrono::milliseconds(100), [&] { return is_done_; }))
      Draw(text());
    Draw("");
  });
}

LiveLine::~LiveLine() {
  Above([&] { is_done_ = true; });
  wake_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void LiveLine::Above(const std::function<void()>& print) {
  const std::scoped_lock lock(mutex_);
  Draw("");
  print();
}

void LiveLine::Draw(const std::string& text) {
  if (text == shown_) return;
  // A line that wrapped could not be erased. Leave room for the ^C that the terminal may echo.
  std::fputs(
      ("\r\x1b[K" + Shorten(text, std::max<size_t>(TerminalWidth(STDERR_FILENO), 4) - 3)).c_str(),
      stderr);
  shown_ = text;
}

}  // namespace tarn::cli
