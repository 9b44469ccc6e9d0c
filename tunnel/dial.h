// The server's way to a target: the allow list, the name's addresses, and a connection to the first that answers.
#pragma once

#include <event2/dns.h>

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "tunnel/allow_list.h"
#include "tunnel/frames.h"
#include "tunnel/socket.h"

namespace tunnel {

// What all of a server's dials share.
class Gateway {
 public:
  Gateway(Loop& loop, AllowList allowed);

 private:
  friend class Dial;
  static void free_resolver(evdns_base* resolver) { evdns_base_free(resolver, 0); }

  AllowList allowed_;
  Owned<evdns_base, free_resolver> resolver_;
  std::size_t lookups_ = 0;
};

class Dial {
 public:
  struct Outcome {
    Fd socket;  // connected, or else there is a refusal
    Refusal refusal = Refusal::kFailure;
    std::string why;
  };

  // `type` is SOCK_STREAM or SOCK_DGRAM. The callback comes once, from the loop, unless cancel() comes first.
  Dial(Loop& loop, Gateway& gateway, HostPort target, int type, std::function<void(Outcome)> done);
  Dial(const Dial&) = delete;
  Dial& operator=(const Dial&) = delete;
  ~Dial() { cancel(); }

  void cancel();

 private:
  // A lookup runs to its end, even if its dial does not.
  struct Lookup {
    Gateway& gateway;
    Dial* dial;
  };

  static void on_resolved(int error, evutil_addrinfo* addresses, void* lookup);
  void consider(const Address& address);
  void try_next();
  void on_connected();
  void finish(Fd socket);

  Loop& loop_;
  const AllowList& allowed_;
  HostPort target_;
  int type_;
  std::function<void(Outcome)> done_;
  Lookup* lookup_ = nullptr;
  std::deque<Address> addresses_;
  std::unique_ptr<Socket> socket_;
  Event next_;
  Refusal refusal_ = Refusal::kForbidden;
  std::string why_ = "the server's --allow does not name it";
};

}  // namespace tunnel
