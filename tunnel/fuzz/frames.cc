// What a peer sends, through the frame parser, the inbox and the message parser.
#include "tunnel/frames.h"

#include <algorithm>
#include <cstdint>
#include <map>

#include "progmp/fuzz/require.h"
#include "tunnel/errors.h"
#include "tunnel/inbox.h"

namespace {

// A frame that is accepted has one spelling, so writing it gives the bytes that were read.
void read_in_pieces(std::string_view input, std::size_t piece_bytes) {
  std::map<std::uint64_t, std::string> first_arrivals;
  std::uint64_t delivered = 0;
  tunnel::Inbox inbox(tunnel::kMinBufferBytes, [&](std::string_view bytes) {
    Require(first_arrivals.at(delivered++) == bytes, "packets are delivered once each, and in order");
    Require(tunnel::encode(tunnel::decode_message(bytes)) == bytes, "a message is written as it was read");
  });
  tunnel::FrameReader reader;
  std::string written;
  for (std::string_view rest = input; !rest.empty();) {
    const std::span<char> space = reader.space();
    Require(space.size() >= tunnel::kMaxRecordBytes, "there is room for a record");
    const std::size_t size = rest.copy(space.data(), piece_bytes);
    rest.remove_prefix(size);
    reader.filled(size);
    while (const auto frame = reader.next()) {
      const auto* hello = std::get_if<tunnel::Hello>(&*frame);
      if (hello != nullptr && hello->version != tunnel::kVersion) return;
      const std::size_t start = written.size();
      tunnel::append_frame(written, *frame);
      Require(input.substr(start).starts_with(std::string_view(written).substr(start)),
              "a frame is written as it was read");
      if (const auto* data = std::get_if<tunnel::Data>(&*frame)) {
        first_arrivals.emplace(data->packet, data->message);
        inbox.add(data->packet, data->message);
        Require(inbox.data_ack() == delivered && !first_arrivals.contains(delivered), "no packet waits needlessly");
      }
    }
  }
}

}  // namespace

// The first byte says how the rest is cut into records.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  try {
    read_in_pieces({reinterpret_cast<const char*>(data) + 1, size - 1}, 1 + data[0] * data[0] / 4);
  } catch (const tunnel::ProtocolError&) {
    return 0;
  }
  return 0;
}
