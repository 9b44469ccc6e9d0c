#include "tunnel/quantities.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>

#include "tunnel/errors.h"

namespace tunnel {
namespace {

std::optional<double> with_unit(std::string_view text, const std::map<std::string_view, double>& units) {
  const std::size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto number = decimal_number(text.substr(0, end));
  const auto unit = units.find(trim(text.substr(end)));
  if (!number || unit == units.end()) return std::nullopt;
  return *number * unit->second;
}

}  // namespace

std::optional<std::uint64_t> whole_number(std::string_view text, std::uint64_t highest) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || value > highest) return std::nullopt;
  return value;
}

std::optional<double> decimal_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || !(value >= 0)) return std::nullopt;
  return value;
}

std::uint64_t parse_bytes(std::string_view text, std::uint64_t lowest, std::uint64_t highest) {
  const auto bytes =
      with_unit(text, {{"", 1}, {"B", 1}, {"kB", 1e3}, {"KB", 1e3}, {"MB", 1e6}, {"KiB", kKiB}, {"MiB", kMiB}});
  if (!bytes || *bytes < static_cast<double>(lowest) || *bytes > static_cast<double>(highest)) {
    throw InputError(quote(text) + " is not a size from " + std::to_string(lowest / kKiB) + "KiB to " +
                     std::to_string(highest / kMiB) + "MiB: the units are B, kB, KiB, MB and MiB");
  }
  return static_cast<std::uint64_t>(*bytes);
}

Nanoseconds parse_time(std::string_view text, Nanoseconds lowest, Nanoseconds highest) {
  const auto time = with_unit(text, {{"ms", 1e6}, {"s", 1e9}, {"min", 60e9}, {"h", 3600e9}});
  if (!time || *time < static_cast<double>(lowest) || *time > static_cast<double>(highest)) {
    throw InputError(quote(text) + " is not a time from " + time_text(lowest) + " to " + time_text(highest) +
                     ": the units are ms, s, min and h");
  }
  return static_cast<Nanoseconds>(*time);
}

std::string fixed(double value, int digits) {
  std::array<char, 64> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed, digits).ptr};
}

std::string time_text(Nanoseconds time) { return fixed(seconds(time), time % kSecond == 0 ? 0 : 2) + " s"; }

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

}  // namespace tunnel
