#include "frontend/cli/spark.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <memory>

#include "base/bytes.h"
#include "base/numbers.h"

namespace tarn::cli {
namespace {

using Parts = std::vector<std::string>;

// The Python interpreter, chosen as Spark itself chooses it.
std::string Python() {
  for (const char* name : {"PYSPARK_DRIVER_PYTHON", "PYSPARK_PYTHON"}) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') return value;
  }
  return "python3";
}

// The Spark driver's process, whose standard input is a two-way socket. A message in either
// direction is a count and then that many parts, each preceded by its length. In the driver's
// messages, the first part is an error message, or is empty.
class Driver {
 public:
  explicit Driver(std::string master) : master_(std::move(master)) {}
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  ~Driver() { Stop(); }

  // Gives the number of tasks that the cluster can run at once.
  int Start() {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      Fail(sqlstate::kIo, "Cannot start Spark: {}", std::strerror(errno));
    const int error = Spawn(ends[1]);
    ::close(ends[1]);
    socket_ = ends[0];
    if (error != 0) StopAndFail(std::strerror(error));
    return static_cast<int>(ParseInteger(Receive().at(0)).value_or(1));
  }

  Parts Run(const Parts& tasks) {
    if (socket_ < 0) Start();
    SendNumber(tasks.size());
    for (const std::string& task : tasks) {
      SendNumber(task.size());
      Send(task);
    }
    return Receive();
  }

 private:
  int Spawn(int input) {
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    // The driver gets its own process group, so that Ctrl-C lets the batch finish.
    posix_spawnattr_t attributes;
    ::posix_spawnattr_init(&attributes);
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    Parts words = {Python(), "-P", "-m", "tarn.spark", master_};
    std::vector<char*> arguments;
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    const int error =
        ::posix_spawnp(&child_, arguments[0], &actions, &attributes, arguments.data(), environ);
    if (error != 0) child_ = -1;
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&actions);
    return error;
  }

  void Stop() {
    if (socket_ >= 0) ::close(socket_);
    if (child_ > 0) ::waitpid(child_, nullptr, 0);
    socket_ = child_ = -1;
  }

  [[noreturn]] void StopAndFail(std::string_view cause) {
    Stop();
    Fail(sqlstate::kIo,
         "Cannot use Spark through {}: {}. That Python, which PYSPARK_PYTHON names, needs the tarn "
         "and pyspark packages.",
         Python(), cause);
  }

  void Send(std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t sent = ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
      if (sent < 0 && errno != EINTR) StopAndFail("the driver has exited");
      if (sent > 0) bytes.remove_prefix(sent);
    }
  }

  void SendNumber(uint64_t number) {
    std::string bytes;
    AppendLittle(bytes, number);
    Send(bytes);
  }

  std::string Read(uint64_t count) {
    std::string bytes(count, '\0');
    for (size_t filled = 0; filled < count;) {
      const ssize_t got = ::read(socket_, bytes.data() + filled, count - filled);
      if (got == 0 || (got < 0 && errno != EINTR)) StopAndFail("the driver has exited");
      if (got > 0) filled += got;
    }
    return bytes;
  }

  uint64_t ReadNumber() { return ByteReader(Read(sizeof(uint64_t))).Little<uint64_t>(); }

  Parts Receive() {
    Parts parts(ReadNumber());
    for (std::string& part : parts) part = Read(ReadNumber());
    if (!parts.at(0).empty()) {
      Stop();
      throw Error(sqlstate::kIo, parts[0]);
    }
    parts.erase(parts.begin());
    return parts;
  }

  const std::string master_;
  int socket_ = -1;
  pid_t child_ = -1;
};

}  // namespace

Workers StartSpark(const std::string& master) {
  const auto driver = std::make_shared<Driver>(master);
  return {.count = driver->Start(),
          .run = [driver](const Parts& tasks) { return driver->Run(tasks); }};
}

}  // namespace tarn::cli
