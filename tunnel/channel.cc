#include "tunnel/channel.h"

#include <openssl/err.h>

namespace tunnel {
namespace {

// RFC 8446, 5.5, allows one AES-GCM key 2^24.5 records.
constexpr std::uint64_t kRecordsPerKey = 1U << 23U;

Failure handshake_failure(unsigned long error) {
  switch (ERR_GET_REASON(error)) {
    case SSL_R_BINDER_DOES_NOT_VERIFY:
    case SSL_R_SSLV3_ALERT_ILLEGAL_PARAMETER:  // OpenSSL 3.0's answer to a wrong key
    case SSL_R_TLSV1_ALERT_DECRYPT_ERROR:      // and that of later versions
      return {Failure::kWrongKey, "it has another key"};
    default:
      const char* reason = ERR_reason_error_string(error);
      return {Failure::kNotATunnel, "it is no neatmp tunnel (TLS: " + std::string(reason ? reason : "failed") + ")"};
  }
}

}  // namespace

Channel::Channel(Loop& loop, Fd socket, Ssl ssl, Owner& owner)
    : owner_(&owner),
      socket_(
          loop, std::move(socket), [this] { on_readable(); }, [this] { flush(); }),
      ssl_(std::move(ssl)) {
  BIO* bio = new_bio(*this);
  SSL_set_bio(ssl_.get(), bio, bio);
  socket_.want_read(true);
  if (is_client()) {
    SSL_do_handshake(ssl_.get());
    socket_.want_write(true);
  }
}

// OpenSSL writes into output_, so that many records leave in one system call and each one's place is known.
BIO* Channel::new_bio(Channel& channel) {
  static const Owned<BIO_METHOD, BIO_meth_free> method([] {
    BIO_METHOD* made = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "channel");
    BIO_meth_set_ctrl(made, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    BIO_meth_set_write(made, [](BIO* bio, const char* bytes, int size) {
      Channel& self = *static_cast<Channel*>(BIO_get_data(bio));
      self.output_.append({bytes, static_cast<std::size_t>(size)});
      self.sealed_bytes_ += size;
      return size;
    });
    BIO_meth_set_read(made, [](BIO* bio, char* bytes, int size) {
      Channel& self = *static_cast<Channel*>(BIO_get_data(bio));
      BIO_set_retry_read(bio);
      if (!std::exchange(self.may_receive_, false)) return -1;
      const auto received = static_cast<int>(recv(self.fd(), bytes, size, 0));
      if (received < 0 && errno != EAGAIN) self.error_ = errno;
      self.ended_ = received == 0;
      return received > 0 ? received : -1;
    });
    return made;
  }());
  BIO* bio = BIO_new(method.get());
  BIO_set_data(bio, &channel);
  BIO_set_init(bio, 1);
  return bio;
}

void Channel::seal() {
  if (record_.empty()) return;
  if (++sealed_records_ % kRecordsPerKey == 0) SSL_key_update(ssl_.get(), SSL_KEY_UPDATE_NOT_REQUESTED);
  if (SSL_write(ssl_.get(), record_.data(), static_cast<int>(record_.size())) <= 0) {
    error_ = EPROTO;
    shutdown(fd(), SHUT_RDWR);
  }
  record_.clear();
}

// An error also makes the socket readable, and on_readable() reports it. MSG_EOR keeps TCP from waiting for more.
void Channel::flush() {
  if (error_ == 0) error_ = output_.send_to(fd(), MSG_EOR);
  socket_.want_write(error_ == 0 && !output_.empty());
}

void Channel::send(const Frame& frame) {
  put(frame);
  seal();
  flush();
}

void Channel::abort() {
  if (socket_.is_open()) reset_when_closed(fd(), true);
  close();
}

void Channel::on_readable() {
  may_receive_ = true;
  ERR_clear_error();
  try {
    if (secure_ || shake_hands()) read_frames();
  } catch (const ProtocolError& error) {
    return fail({Failure::kProtocol, error.what()});
  }
  if (!socket_.is_open()) return;
  if (ended_ || error_ != 0) fail({Failure::kNetwork, error_ != 0 ? error_text(error_) : "it closed the connection"});
}

bool Channel::shake_hands() {
  const int result = SSL_do_handshake(ssl_.get());
  flush();
  if (result != 1) {
    check_tls(result);
  } else if (SSL_session_reused(ssl_.get()) != 1) {
    fail({Failure::kNotATunnel, "it did not use the key"});
  } else {
    secure_ = true;
    owner_->on_secure();
  }
  return secure_;
}

void Channel::read_frames() {
  while (socket_.is_open()) {
    if (const auto frame = input_.next()) {
      owner_->on_frame(*frame);
      continue;
    }
    if (!may_receive_ && SSL_has_pending(ssl_.get()) == 0) return;
    const std::span<char> space = input_.space();
    const int result = SSL_read(ssl_.get(), space.data(), static_cast<int>(space.size()));
    if (result <= 0) return check_tls(result);
    input_.filled(result);
  }
}

// Anyone on the way can damage a record, so that costs only the path.
void Channel::check_tls(int result) {
  const int error = SSL_get_error(ssl_.get(), result);
  if (error == SSL_ERROR_WANT_READ) return;
  if (error == SSL_ERROR_ZERO_RETURN) {
    ended_ = true;
  } else {
    fail(secure_ ? Failure{Failure::kNetwork, "a record was damaged on its way"} : handshake_failure(ERR_peek_error()));
  }
}

void Channel::fail(const Failure& failure) {
  secure_ ? abort() : close();  // an alert has yet to arrive
  owner_->on_failure(failure);
}

}  // namespace tunnel
