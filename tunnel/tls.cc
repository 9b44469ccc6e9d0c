#include "tunnel/tls.h"

#include <fcntl.h>
#include <openssl/rand.h>
#include <sys/stat.h>

#include <string_view>

#include "tunnel/errors.h"
#include "tunnel/files.h"
#include "tunnel/quantities.h"
#include "tunnel/socket.h"

namespace tunnel {
namespace {

constexpr std::string_view kIdentity = "neatmp";
// A pre-shared key is tied to one hash, and both of these use SHA-256.
constexpr const char* kCiphers = "TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256";
constexpr std::array<std::uint8_t, 2> kFirstCipher = {0x13, 0x01};
constexpr std::size_t kReadAheadBytes = 128 * kKiB;

}  // namespace

void fill_randomly(std::span<std::uint8_t> bytes) {
  if (RAND_bytes(bytes.data(), static_cast<int>(bytes.size())) != 1) throw std::runtime_error("no random numbers");
}

void write_new_key(const std::string& file) {
  std::array<std::uint8_t, 32> key{};
  fill_randomly(key);
  std::array<char, 2 * key.size() + 1> line{};
  OPENSSL_buf2hexstr_ex(line.data(), line.size(), nullptr, key.data(), key.size(), '\0');
  line.back() = '\n';

  const Fd fd(open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!fd && errno == EEXIST) throw InputError(quote(file) + " exists, and a key is never overwritten");
  if (!fd || write(fd.get(), line.data(), line.size()) != std::ssize(line)) {
    throw InputError("cannot write " + quote(file) + ": " + error_text());
  }
}

Tls::Tls(const std::string& key_file) : context_(SSL_CTX_new(TLS_method())) {
  const std::string digits(trim(read_text(key_file, 4 * kKiB)));
  std::size_t length = 0;
  if (OPENSSL_hexstr2buf_ex(key_.data(), key_.size(), &length, digits.c_str(), '\0') != 1 || length != key_.size() ||
      digits.size() != 2 * length) {
    throw InputError(quote(key_file) + " is not a key of 64 hexadecimal digits: `neatmp tunnel key FILE` makes one");
  }
  if (struct stat status{}; stat(key_file.c_str(), &status) == 0 && (status.st_mode & (S_IROTH | S_IWOTH)) != 0) {
    throw InputError("the key " + quote(key_file) + " is open to every user of this machine: run chmod 600 on it");
  }

  SSL_CTX* context = context_.get();
  if (context == nullptr || SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) != 1 ||
      SSL_CTX_set_ciphersuites(context, kCiphers) != 1) {
    throw std::runtime_error("OpenSSL does not offer TLS 1.3");
  }
  SSL_CTX_set_app_data(context, this);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);  // and no certificate is trusted
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_read_ahead(context, 1);
  SSL_CTX_set_default_read_buffer_len(context, kReadAheadBytes);
  SSL_CTX_set_psk_use_session_callback(
      context, [](SSL* ssl, const EVP_MD*, const unsigned char** identity, std::size_t* size, SSL_SESSION** session) {
        *identity = reinterpret_cast<const unsigned char*>(kIdentity.data());
        *size = kIdentity.size();
        *session = session_for(ssl);
        return *session != nullptr ? 1 : 0;
      });
  SSL_CTX_set_psk_find_session_callback(
      context, [](SSL* ssl, const unsigned char* identity, std::size_t size, SSL_SESSION** session) {
        const bool ours = std::string_view(reinterpret_cast<const char*>(identity), size) == kIdentity;
        *session = ours ? session_for(ssl) : nullptr;
        return 1;
      });
}

SSL_SESSION* Tls::session_for(SSL* ssl) {
  const auto& key = static_cast<const Tls*>(SSL_CTX_get_app_data(SSL_get_SSL_CTX(ssl)))->key_;
  Owned<SSL_SESSION, SSL_SESSION_free> session(SSL_SESSION_new());
  const bool made = session && SSL_SESSION_set1_master_key(session.get(), key.data(), key.size()) == 1 &&
                    SSL_SESSION_set_cipher(session.get(), SSL_CIPHER_find(ssl, kFirstCipher.data())) == 1 &&
                    SSL_SESSION_set_protocol_version(session.get(), TLS1_3_VERSION) == 1;
  return made ? session.release() : nullptr;
}

Ssl Tls::client() const {
  Ssl ssl(SSL_new(context_.get()));
  SSL_set_connect_state(ssl.get());
  return ssl;
}

Ssl Tls::server() const {
  Ssl ssl(SSL_new(context_.get()));
  SSL_set_verify(ssl.get(), SSL_VERIFY_NONE, nullptr);  // with no certificate of its own, it cannot do without the key
  SSL_set_accept_state(ssl.get());
  return ssl;
}

}  // namespace tunnel
