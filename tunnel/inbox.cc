#include "tunnel/inbox.h"

#include "tunnel/errors.h"
#include "tunnel/frames.h"

namespace tunnel {
namespace {

constexpr std::uint64_t kPacketsBeforeRenumbering = 4096;

}  // namespace

void Inbox::add(std::uint64_t packet, std::string_view bytes) {
  if (packet < next_ || early_.contains(packet)) return;
  if (packet - next_ >= kMaxPacketsAhead || early_bytes_ + bytes.size() > capacity_bytes_) {
    throw ProtocolError("a packet lies beyond the receive window");
  }
  accepted_bytes_ += bytes.size();
  receiver_.on_data(0, {.packet = packet - receiver_start_});
  const std::uint64_t missing = receiver_start_ + receiver_.data_ack();
  if (packet >= missing) {
    early_.emplace(packet, bytes);
    early_bytes_ += bytes.size();
    return;
  }
  deliver_(bytes);
  for (++next_; next_ < missing; ++next_) {
    const auto held = early_.extract(next_);
    early_bytes_ -= held.mapped().size();
    deliver_(held.mapped());
  }
  if (next_ - receiver_start_ >= kPacketsBeforeRenumbering) {
    receiver_.renumber();
    receiver_start_ = next_;
  }
}

}  // namespace tunnel
