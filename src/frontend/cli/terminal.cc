#include "frontend/cli/terminal.h"

#include <sys/ioctl.h>

#include <cerrno>
#include <clocale>
#include <cstdint>
#include <cwchar>
#include <system_error>

#include "base/error.h"
#include "base/text.h"

namespace tarn::cli {
namespace {

void CheckWritten(bool written) {
  if (written) return;
  const int error = errno;
  Fail(error == ENOSPC ? sqlstate::kDiskFull : sqlstate::kIo, "Cannot write the result: {}",
       std::generic_category().message(error));
}

// The size in bytes and the width of the longest prefix of `text` that fits in `max_width`.
std::pair<size_t, size_t> Measure(std::string_view text, size_t max_width) {
  static const locale_t kUtf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t previous = ::uselocale(kUtf8);
  size_t width = 0;
  size_t at = 0;
  std::mbstate_t state{};
  while (at < text.size()) {
    wchar_t c = 0;
    const size_t length = std::mbrtowc(&c, &text[at], text.size() - at, &state);
    const bool valid = length > 0 && length <= text.size() - at;
    const size_t cells = valid && ::wcwidth(c) >= 0 ? ::wcwidth(c) : 1;
    if (width + cells > max_width) break;
    width += cells;
    at += valid ? length : 1;
  }
  ::uselocale(previous);
  return {at, width};
}

}  // namespace

void Write(std::FILE* out, std::string_view text) {
  CheckWritten(std::fwrite(text.data(), 1, text.size(), out) == text.size());
}

void Flush(std::FILE* out) { CheckWritten(std::fflush(out) == 0); }

std::string TerminalCell(std::optional<std::string_view> text) {
  std::string cell;
  for (const char c : text.value_or("NULL")) {
    if (c == '\n' || c == '\t') {
      cell += c == '\n' ? "\\n" : "\\t";
    } else if (static_cast<unsigned char>(c) < ' ' || c == 0x7F) {
      cell += "\\x" + ToHex({&c, 1});
    } else {
      cell += c;
    }
  }
  return cell;
}

size_t Width(std::string_view text) { return Measure(text, SIZE_MAX).second; }

std::string Shorten(std::string_view text, size_t width) {
  if (Measure(text, width).first == text.size()) return std::string(text);
  return std::string(text.substr(0, Measure(text, width - 1).first)) + "…";
}

size_t TerminalWidth(int descriptor) {
  winsize size{};
  return ::ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col : 80;
}

}  // namespace tarn::cli
