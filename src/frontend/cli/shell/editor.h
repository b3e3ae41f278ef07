#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

struct editline;
struct history;

namespace tarn::cli {

struct Completions {
  size_t typed = 0;  // the bytes before the cursor that a choice replaces
  std::vector<std::string> choices;
};

// Edits an entry of any number of lines on the terminal, with a history that outlasts the process.
class Editor {
 public:
  struct Hooks {
    // Whether Enter ends the entry, or starts another line.
    std::function<bool(std::string_view entry)> is_whole;
    std::function<Completions(std::string_view entry, size_t cursor)> complete;
  };

  explicit Editor(Hooks hooks);

  // Empty after Ctrl-C, and nothing at the end of input.
  std::optional<std::string> Read(std::string prompt);

 private:
  // Each gives one of libedit's CC_ codes.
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
  void Remember(const std::string& entry);

  const Hooks hooks_;
  const std::string history_file_;
  std::string prompt_;
  bool is_dropped_ = false;
  std::unique_ptr<struct history, void (*)(struct history*)> history_;
  std::unique_ptr<editline, void (*)(editline*)> line_;
};

}  // namespace tarn::cli
