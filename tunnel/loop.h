// libevent's loop, events and buffers, with owners. The whole program runs in one thread.
#pragma once

#include <event2/buffer.h>
#include <event2/event.h>

#include <exception>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "mptcp/setup.h"

namespace tunnel {

using mptcp::kMicrosecond;
using mptcp::kMillisecond;
using mptcp::kNever;
using mptcp::kSecond;
using mptcp::Nanoseconds;

Nanoseconds monotonic_time();
inline double seconds(Nanoseconds time) { return static_cast<double>(time) / kSecond; }

// Owns what a C library has allocated.
template <auto Free>
struct Deleter {
  template <typename T>
  void operator()(T* object) const {
    Free(object);
  }
};
template <typename T, auto Free>
using Owned = std::unique_ptr<T, Deleter<Free>>;

class Loop {
 public:
  Loop();

  // Until stop(), or until a callback throws.
  void run();
  void stop() { stopped_ = true; }

  // Destroys an object once no callback runs, so that it may retire itself. It must have cancelled its events.
  void retire(std::shared_ptr<void> object) { retired_.push_back(std::move(object)); }

  [[nodiscard]] event_base* base() const { return base_.get(); }

 private:
  friend class Event;

  Owned<event_base, event_base_free> base_;
  std::vector<std::shared_ptr<void>> retired_;
  std::exception_ptr failure_;
  bool stopped_ = false;
};

class Event {
 public:
  using Callback = std::function<void()>;

  // A timer.
  Event(Loop& loop, Callback callback) : Event(loop, -1, 0, std::move(callback)) {}
  // EV_READ or EV_WRITE on a descriptor, or EV_SIGNAL, for as long as it is enabled.
  Event(Loop& loop, int source, short what, Callback callback);
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  void enable(bool enabled);
  void after(Nanoseconds delay);
  // After the callbacks that are due, and before the loop waits again.
  void soon() { event_active(event_.get(), EV_TIMEOUT, 0); }
  void cancel();

 private:
  static void fire(int source, short what, void* self);

  Loop& loop_;
  Callback callback_;
  Owned<event, event_free> event_;
  bool enabled_ = false;
};

// Bytes that wait for a socket.
class SendBuffer {
 public:
  void append(std::string_view bytes) { evbuffer_add(bytes_.get(), bytes.data(), bytes.size()); }
  [[nodiscard]] std::size_t size() const { return evbuffer_get_length(bytes_.get()); }
  [[nodiscard]] bool empty() const { return size() == 0; }

  // Sends what the socket takes. Returns 0, or the error that broke the connection.
  int send_to(int socket, int flags = 0);

 private:
  Owned<evbuffer, evbuffer_free> bytes_{evbuffer_new()};
};

}  // namespace tunnel
