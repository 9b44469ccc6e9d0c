#include "fastsim/network.h"

#include <set>

namespace fastsim {

Network::Network(const mptcp::Setup& setup) {
  const std::size_t a_sender = setup.links.size();
  std::vector<std::set<std::size_t>> sources(setup.links.size());
  const auto note_sources = [&](const std::vector<std::size_t>& route) {
    for (std::size_t hop = 0; hop < route.size(); ++hop) {
      sources.at(route[hop]).insert(hop == 0 ? a_sender : route[hop - 1]);
    }
  };
  for (const mptcp::PathSetup& path : setup.paths) note_sources(path.links);
  for (const mptcp::CrossSetup& cross : setup.cross) note_sources(cross.links);

  links_.reserve(setup.links.size());
  for (std::size_t index = 0; index < setup.links.size(); ++index) {
    links_.emplace_back(setup, index);
    merges_.push_back(sources[index].size() > 1);
  }
}

Route::Route(EventLoop& loop, Network& network, std::span<const std::size_t> links, std::uint32_t header_bytes,
             PacketSink& sink)
    : header_bytes_(header_bytes), sink_(sink), end_(loop.end()) {
  for (std::size_t hop = 0; hop < links.size(); ++hop) {
    const bool merges_next = hop + 1 < links.size() && network.merges(links[hop + 1]);
    hops_.push_back(
        {links[hop], &network.link(links[hop]), merges_next ? std::make_unique<Merge>(loop, *this, hop + 1) : nullptr});
  }
}

void Route::forward(std::size_t first_hop, Nanoseconds time, const DataPacket& packet) {
  const std::uint32_t bytes = packet.mapping.length + header_bytes_;
  for (const Hop& hop : std::span(hops_).subspan(first_hop)) {
    time = hop.link->carry(time, bytes);
    if (time >= end_) return;
    if (hop.then_merge) {
      hop.then_merge->push(time, packet);
      return;
    }
  }
  sink_.receive(time, packet);
}

void Route::look_up_return_delay(Nanoseconds now) {
  return_delay_ = 0;
  return_delay_holds_until_ = kNever;
  for (const Hop& hop : hops_) {
    return_delay_ += hop.link->timeline().return_delay(now);
    return_delay_holds_until_ = std::min(return_delay_holds_until_, hop.link->timeline().next_change(now));
  }
}

Nanoseconds Route::empty_delay(const mptcp::Setup& setup, std::uint32_t payload_bytes) const {
  Nanoseconds delay = 0;
  for (const Hop& hop : hops_) {
    const mptcp::LinkSetup& link = setup.links[hop.link_index];
    const double bits = 8.0 * (payload_bytes + header_bytes_);
    delay += link.delay + (link.rate_bps > 0 ? static_cast<Nanoseconds>(bits * mptcp::kSecond / link.rate_bps) : 0);
  }
  return delay;
}

Nanoseconds Route::empty_return_delay(const mptcp::Setup& setup) const {
  Nanoseconds delay = 0;
  for (const Hop& hop : hops_) delay += setup.links[hop.link_index].return_delay;
  return delay;
}

}  // namespace fastsim
