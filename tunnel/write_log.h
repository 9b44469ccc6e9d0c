// When the applications wrote how much, for a recording's workload.
#pragma once

#include <cstdint>
#include <vector>

#include "tunnel/loop.h"

namespace tunnel {

// Writes that come close together are one object, such as a frame of video.
struct WriteLog {
  static constexpr Nanoseconds kObjectTime = 5 * kMillisecond;

  void add(Nanoseconds now, std::uint64_t bytes) {
    if (bytes == 0) return;
    if (sizes_bytes.empty()) first_at = now;
    if (sizes_bytes.empty() || now - latest_at >= kObjectTime) {
      sizes_bytes.push_back(0);
      latest_at = now;
    }
    sizes_bytes.back() += bytes;
  }

  std::vector<std::uint64_t> sizes_bytes;
  Nanoseconds first_at = 0;
  Nanoseconds latest_at = 0;  // when the last object began
};

}  // namespace tunnel
