// The links, and each flow's way through them.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "fastsim/delay_line.h"
#include "fastsim/link.h"
#include "fastsim/packets.h"

namespace fastsim {

class Network {
 public:
  explicit Network(const mptcp::Setup& setup);

  Link& link(std::size_t index) { return links_[index]; }

  // True if packets come to this link from several places, and so have to be put in the order of time.
  [[nodiscard]] bool merges(std::size_t index) const { return merges_[index]; }

 private:
  std::vector<Link> links_;
  std::vector<bool> merges_;
};

class PacketSink {
 public:
  virtual ~PacketSink() = default;

  // `arrival` never decreases and is before the run's end, but it may be ahead of the loop's clock.
  virtual void receive(Nanoseconds arrival, const DataPacket& packet) = 0;
};

// A packet crosses link after link within one call, and waits for the loop's clock only where traffic merges.
class Route {
 public:
  Route(EventLoop& loop, Network& network, std::span<const std::size_t> links, std::uint32_t header_bytes,
        PacketSink& sink);

  void send(Nanoseconds now, const DataPacket& packet) { forward(0, now, packet); }

  // When an ACK that leaves the receiver at `now` reaches the sender. `now` never decreases.
  Nanoseconds ack_arrival(Nanoseconds now) {
    if (now >= return_delay_holds_until_) look_up_return_delay(now);
    return last_ack_arrival_ = std::max(last_ack_arrival_, now + return_delay_);
  }

  // Of a packet with this payload, before time 0.
  [[nodiscard]] Nanoseconds empty_delay(const mptcp::Setup& setup, std::uint32_t payload_bytes) const;
  [[nodiscard]] Nanoseconds empty_return_delay(const mptcp::Setup& setup) const;
  [[nodiscard]] Nanoseconds handshake_rtt(const mptcp::Setup& setup) const {
    return empty_delay(setup, 0) + empty_return_delay(setup);
  }

 private:
  // Packets on their way to a link where traffic merges.
  class Merge {
   public:
    Merge(EventLoop& loop, Route& route, std::size_t hop)
        : route_(route), hop_(hop), line_(loop, loop.add<&Merge::on_arrival>(EventLoop::kArrival, this)) {}
    void push(Nanoseconds arrival, const DataPacket& packet) { line_.push(arrival, packet); }

   private:
    void on_arrival(Nanoseconds now) { route_.forward(hop_, now, line_.pop()); }

    Route& route_;
    std::size_t hop_;
    DelayLine<DataPacket> line_;
  };

  struct Hop {
    std::size_t link_index;
    Link* link;
    std::unique_ptr<Merge> then_merge;
  };

  void forward(std::size_t first_hop, Nanoseconds time, const DataPacket& packet);
  void look_up_return_delay(Nanoseconds now);

  std::vector<Hop> hops_;
  std::uint32_t header_bytes_;
  PacketSink& sink_;
  Nanoseconds end_;
  Nanoseconds return_delay_ = 0;
  Nanoseconds return_delay_holds_until_ = 0;
  Nanoseconds last_ack_arrival_ = 0;
};

}  // namespace fastsim
