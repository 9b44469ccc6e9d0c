// The bytes of the packets that have arrived. The connection layer's receiver says when each is next.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "mptcp/receiver.h"

namespace tunnel {

class Inbox {
 public:
  Inbox(std::uint64_t capacity_bytes, std::function<void(std::string_view)> deliver)
      : capacity_bytes_(capacity_bytes), deliver_(std::move(deliver)) {}

  // Delivers each packet once, and in order. Throws ProtocolError if the sender overruns the window.
  void add(std::uint64_t packet, std::string_view bytes);

  [[nodiscard]] std::uint64_t data_ack() const { return next_; }
  [[nodiscard]] std::uint64_t delivered_bytes() const { return accepted_bytes_ - early_bytes_; }

 private:
  std::uint64_t capacity_bytes_;
  std::function<void(std::string_view)> deliver_;
  mptcp::Receiver receiver_;
  std::uint64_t receiver_start_ = 0;  // the packet that it calls 0
  std::uint64_t next_ = 0;
  std::unordered_map<std::uint64_t, std::string> early_;
  std::uint64_t early_bytes_ = 0;
  std::uint64_t accepted_bytes_ = 0;
};

}  // namespace tunnel
