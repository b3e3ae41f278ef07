#pragma once

#include "base/error.h"
#include "connector/mysql/client/channel.h"

namespace tarn::connector::mysql {

// An error that the server has sent.
struct ServerError : Error {
  // Throws the error of a packet, if it is an error packet.
  static void Check(const Channel& channel, std::string_view packet);

  ServerError(std::string_view state, const std::string& message, int code)
      : Error(state, message), code(code) {}

  int code;
};

// Logs in over a new channel, and returns the server's version as its greeting has it.
std::string LogIn(Channel& channel);

}  // namespace tarn::connector::mysql
