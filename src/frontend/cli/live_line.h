#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

namespace tarn::cli {

// The last line of a terminal on standard error, drawn again ten times a second.
class LiveLine {
 public:
  // `text` is called on another thread. With a null one, or no terminal, nothing is drawn.
  explicit LiveLine(std::function<std::string()> text);
  LiveLine(const LiveLine&) = delete;
  LiveLine& operator=(const LiveLine&) = delete;
  ~LiveLine();

  // Lets `print` write whole lines above it.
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
