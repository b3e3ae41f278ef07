#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

struct editline;
struct history;

namespace tarn::cli {

// The ways in which the word before the cursor can be completed.
struct Completions {
  size_t typed = 0;  // The number of bytes before the cursor that a choice replaces.
  std::vector<std::string> choices;
};

// The shell's line editor, built on libedit. It reads one entry at a time, which may have any
// number of lines, and saves the history in a file.
class Editor {
 public:
  // What the editor needs to know about the language that is typed.
  struct Hooks {
    // Whether the entry is complete. If it is, Enter submits it; if not, Enter starts a new line.
    std::function<bool(std::string_view entry)> is_complete;
    std::function<Completions(std::string_view entry, size_t cursor)> complete;
  };

  explicit Editor(Hooks hooks);

  // Reads one entry. Returns an empty string after Ctrl-C, and nothing at the end of input.
  std::optional<std::string> Read(std::string prompt);

 private:
  // Key actions. Each returns one of libedit's CC_ codes.
  unsigned char Enter();
  unsigned char Drop();
  unsigned char NewLine();
  unsigned char Up();
  unsigned char Down();
  unsigned char Home();
  unsigned char End();
  unsigned char Complete();
  unsigned char MoveTo(size_t place);
  unsigned char Run(const char* keys);

  template <unsigned char (Editor::*kAction)()>
  void Bind(const char* name, std::initializer_list<const char*> keys);
  std::string_view entry() const;
  size_t cursor() const;
  void AddToHistory(const std::string& entry);

  const Hooks hooks_;
  const std::string history_file_;
  std::string prompt_;
  bool is_dropped_ = false;
  std::unique_ptr<struct history, void (*)(struct history*)> history_;
  std::unique_ptr<editline, void (*)(editline*)> line_;
};

}  // namespace tarn::cli
