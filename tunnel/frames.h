// The wire format, as docs/tunnel_protocol.md gives it. A path carries frames, and a Data frame carries one message.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tunnel/address.h"

namespace tunnel {

inline constexpr std::uint16_t kVersion = 1;

inline constexpr std::size_t kMaxRecordBytes = 16384;  // TLS's
inline constexpr std::size_t kRecordOverheadBytes = 22;
inline constexpr std::size_t kDataOverheadBytes = 15;
inline constexpr std::size_t kMessageHeaderBytes = 5;
// One TCP segment over IPv4 and Ethernet holds a record with one such message.
inline constexpr std::size_t kFullSegmentBytes = 1448;
inline constexpr std::size_t kMaxMessageBytes = kFullSegmentBytes - kRecordOverheadBytes - kDataOverheadBytes;

inline constexpr std::uint32_t kMinBufferBytes = 4 * 1024;
inline constexpr std::uint32_t kMaxBufferBytes = 64 * 1024 * 1024;
inline constexpr std::uint32_t kMinPathTimeoutMs = 200;
inline constexpr std::uint32_t kMaxCostThousandths = 0x7FFFFFFF;
inline constexpr std::uint64_t kMaxPacketsAhead = 1U << 18U;

using SessionId = std::array<std::uint8_t, 16>;

// What each end tells the other of itself.
struct Terms {
  std::uint32_t receive_buffer_bytes = 0;
  std::uint32_t path_timeout_ms = 0;
};

// The client's choices, which hold for both directions.
struct PathLabel {
  std::uint8_t index = 0;
  bool backup = false;
  std::uint32_t cost_thousandths = 0;
  std::string name;
};

// As a scenario's, but for the space. It becomes part of a file's name.
bool is_path_name(std::string_view name);

// Of a Hello of another version, only `version` is read.
struct Hello {
  std::uint16_t version = kVersion;
  SessionId session{};
  SessionId token{};  // from the session's first Welcome, and zeros before
  Terms terms;
  PathLabel path;
};

struct Welcome {
  SessionId token{};
  Terms terms;
};

struct Goodbye {
  enum Reason : std::uint8_t { kOtherVersion = 1, kSessionOver, kServerFull };

  Reason reason = kSessionOver;
  std::string_view text;
};

struct Data {
  std::uint64_t packet = 0;
  std::uint64_t data_ack = 0;
  std::string_view message;
};

struct Ack {
  std::uint64_t data_ack = 0;
};

// A reading for the path that carries it, so that the other end's program sees it too.
struct Reading {
  std::int16_t signal = 0;
};

using Frame = std::variant<Hello, Welcome, Goodbye, Data, Ack, Reading>;

void append_frame(std::string& bytes, const Frame& frame);

// Cuts a stream of bytes into frames.
class FrameReader {
 public:
  // Room for a TLS record, once next() has given all that it can. The frames' views last until this call.
  std::span<char> space();
  void filled(std::size_t bytes) { end_ += bytes; }

  // Throws ProtocolError.
  std::optional<Frame> next();

 private:
  std::vector<char> bytes_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

// Why a stream is reset. The numbers are SOCKS's replies.
enum class Refusal : std::uint8_t { kFailure = 1, kForbidden = 2, kUnreachable = 4, kRefused = 5, kUnsupported = 7 };

struct Message {
  enum Kind : std::uint8_t { kOpenTcp = 1, kOpenUdp, kCredit, kBytes, kEnd, kReset, kDatagramPart, kDatagram };

  Kind kind = kBytes;
  std::uint32_t stream = 0;
  std::string_view bytes{};  // the payload, the host to open, or the reason for a reset
  std::uint32_t credit_bytes = 0;
  std::uint16_t port = 0;
  Refusal refusal = Refusal::kFailure;
};

std::string encode(const Message& message);
// Throws ProtocolError.
Message decode_message(std::string_view bytes);

}  // namespace tunnel
