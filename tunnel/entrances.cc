#include "tunnel/entrances.h"

#include <map>

#include "tunnel/datagram_flow.h"
#include "tunnel/socks.h"
#include "tunnel/tcp_stream.h"

namespace tunnel {
namespace {

void open_stream(Streams* streams, Fd socket, const HostPort& target, bool is_socks) {
  if (const auto id = streams != nullptr ? streams->next_id() : std::nullopt) {
    streams->add(std::make_unique<TcpStream>(*streams, *id, target, std::move(socket), is_socks));
  } else if (is_socks) {
    send_socks_refusal(socket.get(), Refusal::kFailure);
  }
}

// Its connections inherit the reset, and so have it even before they are accepted.
Fd listen_for_applications(const Address& address) {
  Fd socket = listen_at(address, SOCK_STREAM);
  reset_when_closed(socket.get(), true);
  return socket;
}

class TcpForward final : public Entrance {
 public:
  TcpForward(Loop& loop, const Address& address, HostPort target, FindStreams find_streams)
      : target_(std::move(target)),
        acceptor_(loop, listen_for_applications(address), [this, find = std::move(find_streams)](Fd socket) {
          open_stream(find(), std::move(socket), target_, false);
        }) {}

  void enable() override { acceptor_.enable(); }
  [[nodiscard]] Endpoint::Listening listening() const override { return {"tcp", acceptor_.address(), target_.text()}; }

 private:
  HostPort target_;
  Acceptor acceptor_;
};

class UdpForward final : public Entrance {
 public:
  UdpForward(Loop& loop, const Address& address, HostPort target, FindStreams find_streams)
      : target_(std::move(target)),
        find_streams_(std::move(find_streams)),
        socket_(loop, listen_at(address, SOCK_DGRAM), [this] {
          receive_datagrams(socket_.fd(),
                            [this](std::string_view bytes, const Address& from) { forward(bytes, from); });
        }) {
    set_option(socket_.fd(), SOL_SOCKET, SO_RCVBUF, kDatagramSocketBytes);
  }

  void enable() override { socket_.want_read(true); }
  [[nodiscard]] Endpoint::Listening listening() const override {
    return {"udp", Address::local_of(socket_.fd()), target_.text()};
  }

 private:
  void forward(std::string_view datagram, const Address& source) {
    const std::pair key(source.bits(), source.port());
    if (!flows_.contains(key)) {
      Streams* streams = find_streams_();
      const auto id = streams != nullptr ? streams->next_id() : std::nullopt;
      if (!id) return;
      const DatagramFlow::Sender sender{socket_.fd(), source, [this, key] { flows_.erase(key); }};
      auto flow = std::make_unique<DatagramFlow>(*streams, *id, target_, sender);
      flows_[key] = flow.get();
      streams->add(std::move(flow));
    }
    flows_[key]->send(datagram);
  }

  HostPort target_;
  FindStreams find_streams_;
  Socket socket_;
  std::map<std::pair<Address::Bits, std::uint16_t>, DatagramFlow*> flows_;
};

class SocksProxy final : public Entrance {
 public:
  SocksProxy(Loop& loop, const Address& address, FindStreams find_streams)
      : loop_(loop),
        find_streams_(std::move(find_streams)),
        acceptor_(loop, listen_for_applications(address), [this](Fd socket) { greet(std::move(socket)); }) {}

  void enable() override { acceptor_.enable(); }
  [[nodiscard]] Endpoint::Listening listening() const override { return {"socks", acceptor_.address(), ""}; }

 private:
  void greet(Fd socket) {
    if (handshakes_.size() >= kMaxStreams)
      return log_("turned away a SOCKS client: too many have yet to make a request");
    const std::uint64_t key = ++greeted_;
    handshakes_[key] = std::make_unique<SocksHandshake>(loop_, std::move(socket), [this, key](auto outcome) {
      loop_.retire(std::move(handshakes_.extract(key).mapped()));
      if (outcome.socket) open_stream(find_streams_(), std::move(outcome.socket), outcome.target, true);
      if (!outcome.problem.empty()) log_("turned away a SOCKS client: " + outcome.problem);
    });
  }

  Loop& loop_;
  FindStreams find_streams_;
  Acceptor acceptor_;
  std::map<std::uint64_t, std::unique_ptr<SocksHandshake>> handshakes_;
  std::uint64_t greeted_ = 0;
  SparingLog log_;
};

}  // namespace

std::unique_ptr<Entrance> open_forward(Loop& loop, const std::string& host, std::string_view text,
                                       Entrance::FindStreams find_streams) {
  const bool is_udp = text.starts_with("udp:");
  const std::string_view rest = text.substr(is_udp || text.starts_with("tcp:") ? 4 : 0);
  const std::size_t colon = rest.find(':');
  if (colon == rest.rfind(':') || !whole_number(rest.substr(0, colon), ~0U)) {
    throw InputError("--forward " + quote(text) + " is not PORT:HOST:PORT or udp:PORT:HOST:PORT");
  }
  const Address address = Address::resolve({host, parse_port(rest.substr(0, colon))}).front();
  const HostPort target = parse_host_port(rest.substr(colon + 1));
  if (is_udp) return std::make_unique<UdpForward>(loop, address, target, std::move(find_streams));
  return std::make_unique<TcpForward>(loop, address, target, std::move(find_streams));
}

std::unique_ptr<Entrance> open_socks(Loop& loop, const std::string& host, std::string_view port,
                                     Entrance::FindStreams find_streams) {
  return std::make_unique<SocksProxy>(loop, Address::resolve({host, parse_port(port)}).front(),
                                      std::move(find_streams));
}

}  // namespace tunnel
