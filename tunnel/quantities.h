// Numbers with units, spelt as scenarios spell them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tunnel/loop.h"

namespace tunnel {

inline constexpr std::uint64_t kKiB = 1024;
inline constexpr std::uint64_t kMiB = 1024 * kKiB;

std::optional<std::uint64_t> whole_number(std::string_view text, std::uint64_t highest);
// Not negative.
std::optional<double> decimal_number(std::string_view text);

// These throw InputError.
std::uint64_t parse_bytes(std::string_view text, std::uint64_t lowest, std::uint64_t highest);
Nanoseconds parse_time(std::string_view text, Nanoseconds lowest, Nanoseconds highest);

// With that many digits after the point.
std::string fixed(double value, int digits);
// Such as "0.25 s".
std::string time_text(Nanoseconds time);

std::string_view trim(std::string_view text);

}  // namespace tunnel
