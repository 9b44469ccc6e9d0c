#include "tunnel/errors.h"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "tunnel/loop.h"

namespace tunnel {
namespace {

constexpr Nanoseconds kLogPeriod = 10 * kSecond;
constexpr int kLinesPerPeriod = 20;

}  // namespace

std::string printable(std::string_view text) {
  std::string shown(text);
  std::ranges::replace_if(shown, [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, '?');
  return shown;
}

void log(std::string_view line) { std::fputs((printable(line) + "\n").c_str(), stderr); }

void SparingLog::operator()(const std::string& line) {
  if (const long period = static_cast<long>(monotonic_time() / kLogPeriod); period != period_) {
    period_ = period;
    written_ = 0;
    latest_.clear();
  }
  if (line == latest_ || written_ == kLinesPerPeriod) {
    ++left_out_;
    return;
  }
  ++written_;
  latest_ = line;
  const int left_out = std::exchange(left_out_, 0);
  log(left_out == 0 ? line : line + " (after " + std::to_string(left_out) + " such lines that were left out)");
}

}  // namespace tunnel
