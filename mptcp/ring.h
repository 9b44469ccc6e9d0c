// A growing FIFO whose elements keep their number: the n-th ever pushed is ring[n] until it is popped.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace mptcp {

// Any number may be read. One that is not in the ring gives a stale element.
template <typename T>
class Ring {
 public:
  [[nodiscard]] std::uint64_t first() const { return first_; }
  [[nodiscard]] std::uint64_t end() const { return end_; }
  [[nodiscard]] std::uint64_t size() const { return end_ - first_; }
  [[nodiscard]] bool empty() const { return first_ == end_; }

  T& operator[](std::uint64_t number) { return slots_[number & mask_]; }
  const T& operator[](std::uint64_t number) const { return slots_[number & mask_]; }
  T& front() { return (*this)[first_]; }
  [[nodiscard]] const T& front() const { return (*this)[first_]; }

  void push(const T& element) {
    if (size() > mask_) [[unlikely]] {
      reserve(size() + 1);
    }
    (*this)[end_++] = element;
  }
  void pop() { ++first_; }
  void pop_before(std::uint64_t number) { first_ = number; }

  [[gnu::noinline]] void reserve(std::uint64_t elements) {
    if (elements <= slots_.size()) return;
    std::vector<T> larger(std::bit_ceil(elements));
    const std::uint64_t mask = larger.size() - 1;
    for (std::uint64_t number = first_; number != end_; ++number) larger[number & mask] = (*this)[number];
    slots_.swap(larger);
    mask_ = mask;
  }

 private:
  static constexpr std::uint64_t kInitialSlots = 64;  // a power of two

  std::vector<T> slots_ = std::vector<T>(kInitialSlots);
  std::uint64_t mask_ = kInitialSlots - 1;
  std::uint64_t first_ = 0;
  std::uint64_t end_ = 0;
};

}  // namespace mptcp
