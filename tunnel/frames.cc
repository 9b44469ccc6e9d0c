#include "tunnel/frames.h"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <utility>

#include "mptcp/setup.h"
#include "progmp/signal_level.h"
#include "tunnel/errors.h"

namespace tunnel {
namespace {

constexpr std::size_t kFrameHeaderBytes = 3;
constexpr std::size_t kMaxBodyBytes = kDataOverheadBytes - kFrameHeaderBytes + kMaxMessageBytes;
constexpr std::size_t kPacketNumberBytes = 6;
constexpr std::size_t kMaxNameBytes = 64;

void require(bool condition, const char* otherwise) {
  if (!condition) throw ProtocolError(otherwise);
}

// Each layout below serves both of these, so that what is written is what is read. Numbers are big-endian.
struct Writer {
  template <typename T>
  void number(const T& value, std::size_t size = sizeof(T)) {
    std::array<char, 8> digits{};
    for (std::size_t i = 0; i < size; ++i) {
      digits[i] = static_cast<char>(static_cast<std::uint64_t>(value) >> (8 * (size - 1 - i)));
    }
    bytes.append(digits.data(), size);
  }
  void rest(std::string_view text) { bytes += text; }

  std::string& bytes;
};

struct Reader {
  template <typename T>
  void number(T& value, std::size_t size = sizeof(T)) {
    require(bytes.size() >= size, "a frame is too short");
    std::uint64_t sum = 0;
    for (const char digit : bytes.substr(0, size)) sum = sum << 8U | static_cast<std::uint8_t>(digit);
    require(!std::is_same_v<T, bool> || sum <= 1, "a flag is neither 0 nor 1");
    value = static_cast<T>(sum);
    bytes.remove_prefix(size);
  }
  template <typename Text>
  void rest(Text& text) {
    text = std::exchange(bytes, {});
  }

  std::string_view bytes;
};

template <typename T, typename Part>
concept Is = std::is_same_v<std::remove_const_t<T>, Part>;

void lay_out(auto& io, Is<SessionId> auto& id) {
  for (auto& byte : id) io.number(byte);
}

void lay_out(auto& io, Is<Terms> auto& terms) {
  io.number(terms.receive_buffer_bytes);
  io.number(terms.path_timeout_ms);
  require(terms.receive_buffer_bytes >= kMinBufferBytes && terms.receive_buffer_bytes <= kMaxBufferBytes &&
              terms.path_timeout_ms >= kMinPathTimeoutMs,
          "a buffer or a timeout is out of range");
}

void lay_out(auto& io, Is<Hello> auto& hello) {
  io.number(hello.version);
  if (hello.version != kVersion) {
    std::string_view unknown;
    return io.rest(unknown);
  }
  lay_out(io, hello.session);
  lay_out(io, hello.token);
  lay_out(io, hello.terms);
  io.number(hello.path.index);
  io.number(hello.path.backup);
  io.number(hello.path.cost_thousandths);
  io.rest(hello.path.name);
  require(hello.path.index < mptcp::kMaxPaths && hello.path.cost_thousandths <= kMaxCostThousandths &&
              is_path_name(hello.path.name),
          "a path's number, cost or name is out of range");
}

void lay_out(auto& io, Is<Welcome> auto& welcome) {
  lay_out(io, welcome.token);
  lay_out(io, welcome.terms);
}

void lay_out(auto& io, Is<Goodbye> auto& goodbye) {
  io.number(goodbye.reason);
  io.rest(goodbye.text);
}

void lay_out(auto& io, Is<Data> auto& data) {
  io.number(data.packet, kPacketNumberBytes);
  io.number(data.data_ack, kPacketNumberBytes);
  io.rest(data.message);
  require(data.message.size() >= kMessageHeaderBytes, "a packet is too short");
}

void lay_out(auto& io, Is<Ack> auto& ack) { io.number(ack.data_ack, kPacketNumberBytes); }

void lay_out(auto& io, Is<Reading> auto& reading) {
  io.number(reading.signal);
  require(progmp_is_reading(reading.signal), "a signal is out of range");
}

void lay_out(auto& io, Is<Message> auto& message) {
  io.number(message.kind);
  io.number(message.stream);
  switch (message.kind) {
    case Message::kOpenTcp:
    case Message::kOpenUdp:
      io.number(message.credit_bytes);
      io.number(message.port);
      io.rest(message.bytes);
      return require(is_host(message.bytes), "a target is no name or address");
    case Message::kCredit:
      return io.number(message.credit_bytes);
    case Message::kEnd:
      return;
    case Message::kReset:
      io.number(message.refusal);
      [[fallthrough]];
    case Message::kBytes:
    case Message::kDatagramPart:
    case Message::kDatagram:
      return io.rest(message.bytes);
  }
  throw ProtocolError("a message is of an unknown kind");
}

template <typename Part>
Part read_whole(std::string_view bytes) {
  Reader reader{bytes};
  Part part;
  lay_out(reader, part);
  require(reader.bytes.empty(), "a frame is too long");
  return part;
}

// A frame's type is its place in Frame, from 1.
template <std::size_t kPlace = 0>
Frame read_frame(std::size_t type, std::string_view body) {
  if constexpr (kPlace < std::variant_size_v<Frame>) {
    if (type != kPlace + 1) return read_frame<kPlace + 1>(type, body);
    return read_whole<std::variant_alternative_t<kPlace, Frame>>(body);
  } else {
    throw ProtocolError("a frame is of an unknown type");
  }
}

}  // namespace

bool is_path_name(std::string_view name) {
  return !name.empty() && name.size() <= kMaxNameBytes && std::ranges::all_of(name, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '.' || letter == '+' || letter == '-';
  });
}

void append_frame(std::string& bytes, const Frame& frame) {
  const std::size_t start = bytes.size();
  bytes.append({static_cast<char>(frame.index() + 1), 0, 0});
  Writer writer{bytes};
  std::visit([&](const auto& part) { lay_out(writer, part); }, frame);
  const std::size_t length = bytes.size() - start - kFrameHeaderBytes;
  bytes[start + 1] = static_cast<char>(length >> 8U);
  bytes[start + 2] = static_cast<char>(length);
}

std::span<char> FrameReader::space() {
  bytes_.resize(kFrameHeaderBytes + kMaxBodyBytes + kMaxRecordBytes);
  std::memmove(bytes_.data(), bytes_.data() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  return std::span(bytes_).subspan(end_);
}

std::optional<Frame> FrameReader::next() {
  if (end_ - begin_ < kFrameHeaderBytes) return std::nullopt;
  Reader reader{{bytes_.data() + begin_, end_ - begin_}};
  std::uint8_t type = 0;
  std::uint16_t length = 0;
  reader.number(type);
  reader.number(length);
  require(length <= kMaxBodyBytes, "a frame is too long");
  if (reader.bytes.size() < length) return std::nullopt;
  begin_ += kFrameHeaderBytes + length;
  return read_frame(type, reader.bytes.substr(0, length));
}

std::string encode(const Message& message) {
  std::string bytes;
  bytes.reserve(kMessageHeaderBytes + message.bytes.size());
  Writer writer{bytes};
  lay_out(writer, message);
  return bytes;
}

Message decode_message(std::string_view bytes) { return read_whole<Message>(bytes); }

}  // namespace tunnel
