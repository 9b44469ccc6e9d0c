// `make test-tunnel` links this in. On SIGUSR1 the tunnel then logs what it has allocated and not freed, which its
// resident memory would not show: AddressSanitizer's allocator keeps far more.
#include <csignal>
#include <cstdio>

extern "C" std::size_t __sanitizer_get_current_allocated_bytes();

namespace {

void report(int /*signal*/) { std::fprintf(stderr, "heap %zu\n", __sanitizer_get_current_allocated_bytes()); }

[[maybe_unused]] const auto kEarlierHandler = std::signal(SIGUSR1, report);

}  // namespace
