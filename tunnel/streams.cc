#include "tunnel/streams.h"

#include <algorithm>
#include <bit>

#include "tunnel/datagram_flow.h"
#include "tunnel/tcp_stream.h"

namespace tunnel {
namespace {

// Programs look at how much waits in Q, but whatever is written next waits behind it. So a lone stream may fill Q for
// a long while, and several streams only briefly.
struct QueueLimit {
  double seconds;
  std::uint64_t least_bytes;
};
constexpr QueueLimit kAlone = {0.5, 256 * kKiB};
constexpr QueueLimit kShared = {0.05, 32 * kKiB};

constexpr std::uint64_t kTurnBytes = 32 * kKiB;
constexpr std::uint64_t kLeastMaxWindowBytes = 8 * kMiB;
constexpr std::uint64_t kMaxWindowsInBudget = 8;

std::uint16_t flow_tag(std::uint64_t bytes) { return std::clamp<int>(static_cast<int>(std::bit_width(bytes)), 8, 31); }

}  // namespace

void Stream::dial(Gateway& gateway, int type) {
  dial_ = std::make_unique<Dial>(streams_.loop, gateway, target_, type, [this](Dial::Outcome outcome) {
    if (outcome.socket) return on_connected(std::move(outcome.socket));
    report(outcome.why);
    reset(outcome.refusal, outcome.why);
  });
}

void Stream::close() {
  if (dial_) dial_->cancel();
  on_close();
  streams_.remove(id_);
}

void Stream::reset(Refusal refusal, std::string_view why) {
  streams_.transport.write({.kind = Message::kReset, .stream = id_, .bytes = why, .refusal = refusal});
  close();
}

void Stream::report(std::string_view why) {
  if (!why.empty()) streams_.log("no connection to " + target_.text() + ": " + std::string(why));
}

Streams::Streams(Loop& loop, const Settings& settings, Transport& transport, Gateway* gateway, std::string prefix)
    : loop(loop),
      transport(transport),
      settings_(settings),
      gateway_(gateway),
      prefix_(std::move(prefix)),
      max_window_bytes_(std::max(kLeastMaxWindowBytes, 2 * settings.receive_buffer_bytes)),
      budget_bytes_(kMaxWindowsInBudget * max_window_bytes_) {}

std::optional<std::uint32_t> Streams::next_id() {
  if (streams_.size() >= kMaxStreams) {
    log("refused a connection: a session carries at most " + std::to_string(kMaxStreams) + " at a time");
    return std::nullopt;
  }
  if (transport.is_clogged()) {
    log("refused a connection: too many messages wait for a path");
    return std::nullopt;
  }
  while (streams_.contains(++latest_id_)) continue;
  return latest_id_;
}

void Streams::add(std::unique_ptr<Stream> stream) {
  const std::uint32_t id = stream->id();
  streams_.emplace(id, std::move(stream));
}

Stream* Streams::find(std::uint32_t id) const {
  const auto found = streams_.find(id);
  return found == streams_.end() ? nullptr : found->second.get();
}

void Streams::remove(std::uint32_t id) {
  loop.retire(std::move(streams_.extract(id).mapped()));
  std::erase(waiting_, id);
}

void Streams::close_all() {
  while (!streams_.empty()) streams_.begin()->second->close();
}

// What was on its way to a stream when it was reset finds none.
void Streams::on_message(const Message& message) {
  if (message.kind == Message::kOpenTcp || message.kind == Message::kOpenUdp) return open(message);
  if (Stream* stream = find(message.stream)) stream->on_message(message);
}

// The server counts a stream until its target has read everything, which may be long after the client has forgotten it.
void Streams::open(const Message& message) {
  if (gateway_ == nullptr || streams_.contains(message.stream)) throw ProtocolError("a stream cannot be opened");
  if (streams_.size() >= kMaxStreams) {
    const std::string why = "a session carries at most " + std::to_string(kMaxStreams) + " at a time";
    log("refused a connection: " + why);
    transport.write({.kind = Message::kReset, .stream = message.stream, .bytes = why});
    return;
  }
  const HostPort target{std::string(message.bytes), message.port};
  if (message.kind == Message::kOpenTcp) {
    add(std::make_unique<TcpStream>(*this, message.stream, target, message.credit_bytes));
  } else {
    add(std::make_unique<DatagramFlow>(*this, message.stream, target));
  }
  find(message.stream)->dial(*gateway_, message.kind == Message::kOpenTcp ? SOCK_STREAM : SOCK_DGRAM);
}

void Streams::on_turn() {
  for (const std::uint32_t id : unflushed_) {
    if (Stream* stream = find(id)) stream->flush();
  }
  unflushed_.clear();

  const std::uint64_t worth_a_read = std::min(kTurnBytes / 2, settings_.send_buffer_bytes / 2);
  while (!waiting_.empty() && room_bytes() >= worth_a_read) {
    give_turn(waiting_.size() == 1 ? room_bytes() : std::min(room_bytes(), kTurnBytes));
  }
  // Datagrams do not wait for room, so a flood of them leaves none. Q then holds one turn at a time among them.
  if (waiting_.empty() || turns_until_ > transport.scheduled_bytes()) return;
  forget_sent_datagrams();
  if (queued_datagram_bytes_ >= std::min(kTurnBytes, settings_.datagram_queue_bytes) / 2) give_turn(worth_a_read);
}

void Streams::give_turn(std::uint64_t most_bytes) {
  Stream* stream = find(waiting_.front());
  waiting_.pop_front();
  stream->read(most_bytes);
  turns_until_ = transport.written_bytes();
}

std::uint64_t Streams::room_bytes() const {
  const QueueLimit limit = streams_.size() > 1 ? kShared : kAlone;
  const auto limit_bytes =
      std::max(limit.least_bytes, static_cast<std::uint64_t>(limit.seconds * transport.bytes_per_s()));
  const std::uint64_t queued_bytes = transport.written_bytes() - transport.scheduled_bytes();
  return std::min(transport.room_bytes(), limit_bytes - std::min(limit_bytes, queued_bytes));
}

// A stream with nothing in Q may always add one packet, so that a keystroke does not wait for the turns of bulk flows.
std::uint64_t Streams::allowance_bytes(std::uint64_t written_until) const {
  const std::uint64_t spare_bytes = kMaxStreams * kMaxMessageBytes;
  const bool is_light = written_until <= transport.scheduled_bytes() && transport.room_bytes(spare_bytes) != 0;
  return std::max(waiting_.empty() ? room_bytes() : 0, is_light ? transport.payload_bytes() : 0);
}

std::uint64_t Streams::write(Message message, std::uint64_t flow_bytes, bool is_all) {
  counters.written_bytes += message.bytes.size();
  if (write_log != nullptr) write_log->add(monotonic_time(), message.bytes.size());
  transport.set_end_register(is_all);
  const bool is_datagram = message.kind == Message::kDatagram;
  for (std::string_view rest = message.bytes;;) {
    message.bytes = rest.substr(0, transport.payload_bytes());
    rest.remove_prefix(message.bytes.size());
    flow_bytes += message.bytes.size();
    if (is_datagram) message.kind = rest.empty() ? Message::kDatagram : Message::kDatagramPart;
    const std::uint64_t end = transport.write(message, flow_tag(flow_bytes), is_all && rest.empty());
    if (rest.empty()) return end;
  }
}

void Streams::forget_sent_datagrams() {
  for (; !queued_datagrams_.empty() && queued_datagrams_.front().start < transport.scheduled_bytes();
       queued_datagrams_.pop_front()) {
    queued_datagram_bytes_ -= queued_datagrams_.front().bytes;
  }
}

bool Streams::admit_datagram(std::size_t bytes) {
  forget_sent_datagrams();
  const bool fits = queued_datagrams_.empty() || queued_datagram_bytes_ + bytes <= settings_.datagram_queue_bytes;
  if (!fits || transport.room_bytes(settings_.datagram_queue_bytes) == 0) {
    ++counters.dropped_datagrams;
    return false;
  }
  queued_datagrams_.push_back({transport.written_bytes(), bytes});
  queued_datagram_bytes_ += bytes;
  return true;
}

// The first few streams need not wait for theirs to grow.
std::uint32_t Streams::first_window_growth() {
  const bool plenty = budget_bytes_ > kMaxWindowsInBudget * max_window_bytes_ * 3 / 4;
  return plenty ? grow_window(kBaseWindowBytes, max_window_bytes_) : 0;
}

// Credit cannot be taken back from a stream that falls idle, so no window takes more than a share of what is left.
std::uint32_t Streams::grow_window(std::uint32_t window_bytes, std::uint64_t by_bytes) {
  const std::uint64_t share_bytes = (budget_bytes_ + window_bytes - kBaseWindowBytes) / kMaxWindowsInBudget;
  const std::uint64_t limit_bytes = std::min<std::uint64_t>(max_window_bytes_, kBaseWindowBytes + share_bytes);
  const std::uint64_t growth = std::min(by_bytes, limit_bytes - std::min<std::uint64_t>(limit_bytes, window_bytes));
  budget_bytes_ -= growth;
  return growth;
}

std::span<char> Streams::scratch() {
  static std::array<char, 256 * kKiB> bytes;
  return bytes;
}

}  // namespace tunnel
