// Numbers 32-bit keys 0, 1, 2, ... in the order of their arrival. It is a hash table that
// allocates nothing for a key, which makes it several times faster than std::unordered_map.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace heeler {

class Numbering {
 public:
  // The key's number, which for a new key is the count of those before it.
  int number(std::uint32_t key) {
    if (count_ >= full_) grow();
    Slot& slot = slots_[place(key)];
    if (slot.number == kAbsent) slot = {key, count_++};
    return slot.number;
  }

 private:
  static constexpr int kAbsent = -1;
  struct Slot {
    std::uint32_t key = 0;
    int number = kAbsent;
  };

  std::size_t place(std::uint32_t key) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t i = (key * std::uint64_t{0x9e3779b97f4a7c15u}) >> 32 & mask;
    while (slots_[i].number != kAbsent && slots_[i].key != key) i = (i + 1) & mask;
    return i;
  }

  void grow() {
    const std::size_t size = slots_.size() * (slots_.size() < 1 << 16 ? 4 : 2);
    full_ = static_cast<int>(size < 1 << 20 ? size / 2 : size / 8 * 7);  // speed, and then memory
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(size))) {
      if (slot.number != kAbsent) slots_[place(slot.key)] = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(128);
  int count_ = 0, full_ = 64;
};

}  // namespace heeler
