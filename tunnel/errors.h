// What can go wrong, and how the user hears of it.
#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

namespace tunnel {

// The user's own input is wrong. The program exits with 2.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A peer that holds the key broke the protocol. Its session ends.
struct ProtocolError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline std::string error_text(int error = errno) { return std::generic_category().message(error); }

// The result of a system call that must not fail.
template <typename T>
T check(T result, const std::string& what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

inline std::string quote(std::string_view text) { return "'" + std::string(text) + "'"; }

// The text with a question mark for each control character, since a peer may have chosen it.
std::string printable(std::string_view text);

// One line on stderr.
void log(std::string_view line);

// For lines that others can cause at will. It leaves out repeats and floods, and says how many it left out.
class SparingLog {
 public:
  void operator()(const std::string& line);

 private:
  std::string latest_;
  long period_ = -1;
  int written_ = 0;  // in this period
  int left_out_ = 0;
};

}  // namespace tunnel
