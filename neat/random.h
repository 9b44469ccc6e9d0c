// A random generator with its own distributions, since the standard library's differ between platforms.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace neat {

// Blackman and Vigna's xoshiro256**, seeded through SplitMix64.
class Random {
 public:
  using State = std::array<uint64_t, 4>;

  explicit Random(uint64_t seed) {
    for (uint64_t& word : state_) {
      seed += 0x9e3779b97f4a7c15;
      word = (seed ^ (seed >> 30)) * 0xbf58476d1ce4e5b9;
      word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
      word ^= word >> 31;
    }
  }
  explicit Random(const State& state) : state_(state) {}

  const State& state() const { return state_; }

  // Uniform in [0, 1).
  double unit() { return static_cast<double>(next() >> 11) * 0x1p-53; }
  // Uniform in [-limit, limit).
  double within(double limit) { return (2 * unit() - 1) * limit; }
  bool chance(double probability) { return unit() < probability; }
  // Uniform in [0, count), for a positive count.
  size_t index(size_t count) { return static_cast<size_t>(next() % count); }

  template <typename Container>
  auto& pick(Container& items) {
    return items[index(items.size())];
  }

  // Close to a standard normal, without the maths library: the sum of twelve uniforms has variance 1.
  double bell() {
    double sum = -6;
    for (int i = 0; i < 12; ++i) sum += unit();
    return sum;
  }

 private:
  uint64_t next() {
    auto& [a, b, c, d] = state_;
    const uint64_t result = std::rotl(b * 5, 7) * 9;
    const uint64_t shifted = b << 17;
    c ^= a;
    d ^= b;
    b ^= c;
    a ^= d;
    c ^= shifted;
    d = std::rotl(d, 45);
    return result;
  }

  State state_{};
};

}  // namespace neat
