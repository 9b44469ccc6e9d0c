// A tournament tree, which knows the least of its keys. Changing one takes a few comparisons and no unpredictable
// branch.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace fastsim {

class Tournament {
 public:
  static constexpr std::uint64_t kUnset = ~std::uint64_t{0};

  std::size_t add_leaf() {
    if (used_ == leaves_) grow();
    return used_++;
  }

  [[gnu::noinline]] void set(std::size_t leaf, std::uint64_t key) {
    std::uint64_t* const tree = tree_.data();
    for (std::size_t node = leaves_ + leaf; node > 1; node /= 2) {
      const std::uint64_t rival = tree[node ^ 1U];
      tree[node] = key;
      key = std::min(key, rival);
    }
    least_ = key;
  }

  [[nodiscard]] std::uint64_t get(std::size_t leaf) const { return tree_[leaves_ + leaf]; }
  [[nodiscard]] std::uint64_t least() const { return least_; }

 private:
  void grow() {
    const std::vector<std::uint64_t> keys(tree_.begin() + static_cast<std::ptrdiff_t>(leaves_), tree_.end());
    leaves_ *= 2;
    tree_.assign(2 * leaves_, kUnset);
    for (std::size_t leaf = 0; leaf < keys.size(); ++leaf) set(leaf, keys[leaf]);
  }

  std::uint64_t least_ = kUnset;
  std::size_t leaves_ = 2;
  std::size_t used_ = 0;
  std::vector<std::uint64_t> tree_ = std::vector<std::uint64_t>(2 * leaves_, kUnset);
};

}  // namespace fastsim
