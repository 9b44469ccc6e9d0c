#include "tunnel/loop.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <stdexcept>
#include <utility>

namespace tunnel {

Nanoseconds monotonic_time() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Loop::Loop() {
  const Owned<event_config, event_config_free> config(event_config_new());
  event_config_set_flag(config.get(), EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NO_CACHE_TIME);
  base_.reset(event_base_new_with_config(config.get()));
  if (!base_) throw std::runtime_error("cannot start an event loop");
}

void Loop::run() {
  while (!stopped_) {
    event_base_loop(base(), EVLOOP_ONCE);
    while (!retired_.empty()) std::exchange(retired_, {});
  }
  if (failure_) std::rethrow_exception(failure_);
}

Event::Event(Loop& loop, int source, short what, Callback callback)
    : loop_(loop),
      callback_(std::move(callback)),
      event_(event_new(loop.base(), source, static_cast<short>(what == 0 ? 0 : what | EV_PERSIST), fire, this)) {}

void Event::fire(int /*source*/, short /*what*/, void* self) {
  Event& event = *static_cast<Event*>(self);
  try {
    event.callback_();
  } catch (...) {
    event.loop_.failure_ = std::current_exception();
    event.loop_.stop();
    event_base_loopbreak(event.loop_.base());
  }
}

void Event::enable(bool enabled) {
  if (std::exchange(enabled_, enabled) == enabled) return;
  enabled ? event_add(event_.get(), nullptr) : event_del(event_.get());
}

void Event::after(Nanoseconds delay) {
  const Nanoseconds delay_us = (std::max<Nanoseconds>(delay, 0) + kMicrosecond - 1) / kMicrosecond;
  const timeval time{static_cast<time_t>(delay_us / 1'000'000), static_cast<suseconds_t>(delay_us % 1'000'000)};
  event_add(event_.get(), &time);
}

void Event::cancel() {
  enabled_ = false;
  event_del(event_.get());
}

int SendBuffer::send_to(int socket, int flags) {
  while (!empty()) {
    std::array<iovec, 64> pieces;
    msghdr message{};
    message.msg_iov = pieces.data();
    message.msg_iovlen = evbuffer_peek(bytes_.get(), -1, nullptr, pieces.data(), pieces.size());
    const ssize_t sent = sendmsg(socket, &message, flags);
    if (sent < 0) return errno == EAGAIN ? 0 : errno;
    evbuffer_drain(bytes_.get(), sent);
  }
  return 0;
}

}  // namespace tunnel
