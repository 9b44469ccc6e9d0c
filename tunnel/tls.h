// The shared key, and TLS 1.3 that admits only its holders: an external pre-shared key with an ephemeral exchange.
#pragma once

#include <openssl/ssl.h>

#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "tunnel/loop.h"

namespace tunnel {

using Ssl = Owned<SSL, SSL_free>;

void fill_randomly(std::span<std::uint8_t> bytes);

// Never overwrites a file. Throws InputError.
void write_new_key(const std::string& file);

class Tls {
 public:
  // Throws InputError.
  explicit Tls(const std::string& key_file);
  Tls(const Tls&) = delete;
  Tls& operator=(const Tls&) = delete;

  [[nodiscard]] Ssl client() const;
  [[nodiscard]] Ssl server() const;

 private:
  static SSL_SESSION* session_for(SSL* ssl);

  std::array<std::uint8_t, 32> key_{};
  Owned<SSL_CTX, SSL_CTX_free> context_;
};

}  // namespace tunnel
