#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

namespace tarn::cli {

// A status line at the bottom of the terminal, on standard error. A background thread redraws the
// line ten times a second, and erases it when the object is destroyed.
class LiveLine {
 public:
  // `text` is called on the background thread. If `text` is null, or standard error is not a
  // terminal, nothing is drawn.
  explicit LiveLine(std::function<std::string()> text);
  LiveLine(const LiveLine&) = delete;
  LiveLine& operator=(const LiveLine&) = delete;
  ~LiveLine();

  // Erases the status line while `print` writes whole lines. Thread-safe.
  void Above(const std::function<void()>& print);

 private:
  void Draw(const std::string& text);

  std::mutex mutex_;
  std::condition_variable wake_;
  bool is_done_ = false;
  std::string shown_;
  std::thread thread_;
};

}  // namespace tarn::cli
