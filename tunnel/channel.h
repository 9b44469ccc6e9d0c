// One TCP connection with TLS, which carries frames.
#pragma once

#include <cstdint>
#include <string>

#include "tunnel/frames.h"
#include "tunnel/socket.h"
#include "tunnel/tls.h"

namespace tunnel {

struct Failure {
  enum Kind : std::uint8_t { kNetwork, kWrongKey, kNotATunnel, kProtocol };

  Kind kind = kNetwork;
  std::string text;
};

class Channel {
 public:
  // It is called only from the loop, never from within a call to the channel.
  class Owner {
   public:
    virtual ~Owner() = default;
    // The peer holds the key, and frames may be sent.
    virtual void on_secure() {}
    // May throw ProtocolError.
    virtual void on_frame(const Frame& frame) = 0;
    // The channel has closed itself.
    virtual void on_failure(const Failure& failure) = 0;
  };

  // The socket may still be connecting.
  Channel(Loop& loop, Fd socket, Ssl ssl, Owner& owner);

  void hand_to(Owner& owner) { owner_ = &owner; }

  // Adds a frame to the open record, which must have room for it.
  void put(const Frame& frame) { append_frame(record_, frame); }
  // Encrypts the open record.
  void seal();
  // Gives the sealed records to TCP, now or when it takes them.
  void flush();
  void send(const Frame& frame);

  // What TCP still holds is sent after close(), and thrown away by abort().
  void close() { socket_.close(); }
  void abort();

  [[nodiscard]] int fd() const { return socket_.fd(); }
  [[nodiscard]] bool is_client() const { return SSL_is_server(ssl_.get()) == 0; }
  // Since the connection began, with TLS's own.
  [[nodiscard]] std::uint64_t sealed_bytes() const { return sealed_bytes_; }
  // Sealed, and not yet taken by TCP.
  [[nodiscard]] std::size_t backlog_bytes() const { return output_.size(); }

 private:
  static BIO* new_bio(Channel& channel);
  void on_readable();
  bool shake_hands();
  void read_frames();
  void check_tls(int result);
  void fail(const Failure& failure);

  Owner* owner_;
  Socket socket_;
  SendBuffer output_;
  Ssl ssl_;
  FrameReader input_;
  std::string record_;
  std::uint64_t sealed_bytes_ = 0;
  std::uint64_t sealed_records_ = 0;
  bool secure_ = false;
  bool may_receive_ = false;  // once for each event, so that a fast path starves nothing else
  bool ended_ = false;
  int error_ = 0;
};

}  // namespace tunnel
