#include "tunnel/transport.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace tunnel {
namespace {

constexpr int kHeartbeatsPerTimeout = 4;
constexpr Nanoseconds kLongestHeartbeat = 20 * kSecond;  // keeps a NAT's entry
constexpr Nanoseconds kLongestTick = 200 * kMillisecond;
constexpr Nanoseconds kRescueAfter = kSecond;
// After these the other sockets get their turn.
constexpr int kRoundsPerTurn = 3;
constexpr int kRepeatsPerWindow = 16;
constexpr std::size_t kLeastSegmentBytes = 256;

std::uint64_t random_seed() {
  std::array<std::uint8_t, sizeof(std::uint64_t)> bytes{};
  fill_randomly(bytes);
  return std::bit_cast<std::uint64_t>(bytes);
}

Nanoseconds heartbeat_for(Nanoseconds own_timeout, const Terms& peer) {
  return std::min(std::min(own_timeout, peer.path_timeout_ms * kMillisecond) / kHeartbeatsPerTimeout,
                  kLongestHeartbeat);
}

}  // namespace

Transport::Transport(Loop& loop, const Settings& settings, const Terms& peer, Listener& listener)
    : settings_(settings),
      listener_(listener),
      heartbeat_(heartbeat_for(settings.path_timeout, peer)),
      program_(settings.program),
      connection_(program_->compiled, make_paths(loop), peer.receive_buffer_bytes, random_seed()),
      inbox_(settings.receive_buffer_bytes,
             [this](std::string_view bytes) { listener_.on_message(decode_message(bytes)); }),
      turn_(loop, [this] { turn(); }) {
  follow_settings(settings.registers);
}

std::vector<mptcp::Subflow*> Transport::make_paths(Loop& loop) {
  std::vector<mptcp::Subflow*> subflows(mptcp::kMaxPaths);
  for (mptcp::Subflow*& subflow : subflows) subflow = &paths_.emplace_back(loop, static_cast<Path::Host&>(*this));
  return subflows;
}

void Transport::attach(const PathLabel& label, std::unique_ptr<Channel> channel) {
  Path& path = paths_[label.index];
  if (path.is_open()) close_path(path, "a new connection takes its place");
  path.open(now(), label, std::move(channel));
  connection_.open_path(label.index, label.backup, label.cost_thousandths);
  if (path.signal) take_signal(path, *path.signal);
  take_own_signal(path, settings_.signals);
  changed_ = true;
  wake();
}

void Transport::close_path(Path& path, const std::string& why) {
  // The wait so far was the path's, and the program has yet to see these packets in RQ.
  const std::uint32_t oldest_on = packets_.empty() ? 0 : queues()[queues().packets_acknowledged()].sent_on;
  if ((oldest_on & 1U << path.label().index) != 0) progress_at_ = now();
  path.close(why);
  connection_.close_path(path.label().index);
  for (Path& other : paths_) other.owe_ack(0);  // the latest data ACK may have been on its way there
  changed_ = true;
  wake();
  listener_.on_path_closed(path);
}

void Transport::close(const std::string& why) {
  closed_ = true;
  turn_.cancel();
  for (Path& path : paths_) {
    if (path.is_open()) path.close_with({Goodbye::kSessionOver, why});
  }
}

void Transport::tick() {
  const Nanoseconds time = now();
  for (Path& path : paths_) {
    if (!path.is_open()) continue;
    if (time - path.heard_at() >= settings_.path_timeout) {
      close_path(path, "nothing has arrived for " + time_text(settings_.path_timeout));
    } else if (time - path.sent_at() >= heartbeat_) {
      path.owe_ack(time);
    }
  }
  if (packets_.size() >= kMaxPacketsAhead) return listener_.on_broken("too many messages are unacknowledged");
  if (packets_.empty() || std::ranges::none_of(paths_, &Path::is_usable)) progress_at_ = time;
  if (time - progress_at_ >= kRescueAfter) rescued_packets_ += connection_.rescue(time);
  turn();
}

Nanoseconds Transport::tick_interval() const { return std::min(kLongestTick, heartbeat_); }

void Transport::follow_settings(const Registers& assigned) {
  const bool is_new = program_ != settings_.program;
  if (is_new) {
    connection_.replace_program(settings_.program->compiled);
    program_ = settings_.program;
    rescued_packets_ = 0;
  }
  for (const auto& [index, value] : is_new ? settings_.registers : assigned) connection_.set_register(index, value);
  changed_ = true;
  wake();
}

void Transport::take_signals(const Signals& signals) {
  for (Path& path : paths_) {
    if (path.is_open()) take_own_signal(path, signals);
  }
}

void Transport::take_own_signal(Path& path, const Signals& signals) {
  if (const auto found = signals.find(path.label().name); found != signals.end()) {
    take_signal(path, found->second);
    path.owe_signal();
  }
}

void Transport::take_signal(Path& path, std::int16_t reading) {
  path.signal = reading;
  connection_.set_signal(path.label().index, now(), reading);
}

std::uint64_t Transport::write(const Message& message, std::uint16_t tag, bool psh) {
  packets_.push_back({encode(message)});
  connection_.write(packets_.back().message.size(), program_->wants_flow_tags ? tag : 0, psh);
  changed_ = true;
  wake();
  return written_bytes();
}

void Transport::set_end_register(bool at_end) {
  if (settings_.end_register) connection_.set_register(*settings_.end_register, at_end ? 1 : 0);
}

std::uint64_t Transport::room_bytes(std::uint64_t extra_bytes) const {
  const std::uint64_t limit_bytes = settings_.send_buffer_bytes + extra_bytes;
  if (packets_.size() >= kMaxPacketsAhead / 4) return 0;
  return limit_bytes - std::min(limit_bytes, queues().buffered_bytes());
}

double Transport::bytes_per_s() const {
  double sum = 0;
  for (const Path& path : paths_) sum += path.is_usable() ? path.tcp().window_bytes_per_s() : 0;
  return sum;
}

std::vector<std::string> Transport::warnings() {
  std::vector<std::string> warnings = connection_.warnings();
  if (rescued_packets_ != 0) {
    warnings.push_back("left " + std::to_string(rescued_packets_) + " packets on no path for " +
                       time_text(kRescueAfter) + ", and the tunnel sent them itself");
  }
  return warnings;
}

Path::Outgoing Transport::outgoing(std::uint64_t packet) {
  Packet& held = packets_[packets_.size() - (queues().packets_written() - packet)];
  packets_sent_ = std::max(packets_sent_, packet + 1);
  return {{packet, inbox_.data_ack(), held.message}, std::exchange(held.sent, true)};
}

void Transport::on_frame(Path& path, const Frame& frame) {
  if (!turn_is_due_ || heard_at_ == 0) heard_at_ = now();
  wake();
  path.note_frame(heard_at_);
  if (const auto* data = std::get_if<Data>(&frame)) {
    take_data_ack(data->data_ack);
    path.note_packet(heard_at_, data->message.size(), settings_.receive_buffer_bytes);
    inbox_.add(data->packet, data->message);
  } else if (const auto* ack = std::get_if<Ack>(&frame)) {
    take_data_ack(ack->data_ack);
  } else if (const auto* reading = std::get_if<Reading>(&frame)) {
    take_signal(path, reading->signal);
  } else if (const auto* goodbye = std::get_if<Goodbye>(&frame)) {
    listener_.on_broken("the other end says: " + std::string(goodbye->text));
  } else {
    throw ProtocolError("a second greeting");
  }
}

void Transport::take_data_ack(std::uint64_t data_ack) {
  if (data_ack <= news_.data_ack) return;
  if (data_ack > packets_sent_) throw ProtocolError("it acknowledged what was never sent");
  news_.data_ack = data_ack;
  progress_at_ = heard_at_;
  changed_ = true;
}

void Transport::on_failure(Path& path, const Failure& failure) {
  if (failure.kind == Failure::kProtocol) return listener_.on_broken("a protocol error: " + failure.text);
  close_path(path, failure.text);
}

void Transport::wake() {
  if (!closed_ && !std::exchange(turn_is_due_, true)) turn_.soon();
}

// Once for all that the loop has just reported, so that many packets share each system call.
void Transport::turn() {
  turn_is_due_ = true;
  heard_at_ = 0;
  const Nanoseconds time = now();
  std::size_t segment_bytes = kFullSegmentBytes;
  for (Path& path : paths_) {
    if (!path.is_open()) continue;
    observe(time, path);
    segment_bytes = std::clamp<std::size_t>(path.tcp().info().mss, kLeastSegmentBytes, segment_bytes);
  }
  payload_bytes_ = segment_bytes - kRecordOverheadBytes - kDataOverheadBytes - kMessageHeaderBytes;

  bool unfinished = true;
  for (int round = 0; round < kRoundsPerTurn && unfinished; ++round) {
    listener_.on_turn();
    unfinished = changed_ || time >= connection_.next_timer();
    if (unfinished) schedule(time);
    for (Path& path : paths_) {
      if (path.is_open() && path.flush(time)) observe(time, path);
    }
  }
  acknowledge(time);

  Nanoseconds next = unfinished ? time : connection_.next_timer();
  for (const Path& path : paths_) next = std::min(next, path.is_open() ? path.next_look(time) : kNever);
  next == kNever ? turn_.cancel() : turn_.after(next - now());
  turn_is_due_ = false;
}

void Transport::observe(Nanoseconds now, Path& path) {
  path.set_backlogged(listener_.is_backlogged());
  const TcpState::News news = path.observe(now);
  const std::uint32_t bit = 1U << path.label().index;
  if (news.acked) {
    news_.acked |= bit;
    news_.timed_out &= ~bit;
  }
  if (news.timed_out) {
    news_.timed_out |= bit;
    for (Path& other : paths_) other.owe_ack(&other == &path ? kNever : now);
  }
  changed_ = changed_ || news.changed;
}

void Transport::schedule(Nanoseconds now) {
  changed_ = false;
  connection_.run(now, news_);
  news_.acked = news_.timed_out = 0;
  while (packets_.size() > queues().packets_written() - queues().packets_acknowledged()) packets_.pop_front();
}

// A path that receives but cannot send has its data acknowledged on the others. And since a lost Ack holds up those
// behind it, which could block a small window, the paths that cost nothing all carry one now and then.
void Transport::acknowledge(Nanoseconds now) {
  const bool stuck = std::ranges::any_of(
      paths_, [&](const Path& path) { return path.is_open() && !path.is_usable() && path.next_look(now) <= now; });
  const bool repeat =
      inbox_.delivered_bytes() - repeated_at_bytes_ >= settings_.receive_buffer_bytes / kRepeatsPerWindow;
  if (repeat) repeated_at_bytes_ = inbox_.delivered_bytes();
  for (Path& path : paths_) {
    const bool is_free = !path.label().backup && path.label().cost_thousandths == 0;
    if ((stuck || (repeat && is_free)) && path.is_usable()) path.owe_ack(now);
    if (path.is_open()) path.acknowledge(now, inbox_.data_ack());
  }
}

}  // namespace tunnel
