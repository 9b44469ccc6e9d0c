// `make test-tunnel` links this in. On SIGUSR1 the tunnel then logs what it has allocated and not freed, which its
// resident memory would not show: AddressSanitizer's allocator keeps far more.
#include <atomic>
#include <csignal>
#include <cstdio>

extern "C" std::size_t __sanitizer_get_current_allocated_bytes();
extern "C" int __sanitizer_install_malloc_and_free_hooks(void (*)(const void*, std::size_t), void (*)(const void*));

namespace {

std::atomic<long> blocks;

void report(int /*signal*/) {
  std::fprintf(stderr, "heap %zu in %ld\n", __sanitizer_get_current_allocated_bytes(), blocks.load());
}

[[maybe_unused]] const int kHooks = __sanitizer_install_malloc_and_free_hooks(
    [](const void*, std::size_t) { ++blocks; }, [](const void*) { --blocks; });
[[maybe_unused]] const auto kEarlierHandler = std::signal(SIGUSR1, report);

}  // namespace
