// A table of bits, whose rows are searched 64 columns at a time.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <vector>

namespace heeler {

class BitGrid {
 public:
  using Word = std::uint64_t;
  static_assert(std::endian::native == std::endian::little);

  // The spare word lets `any` read past the end of the last row.
  BitGrid(int rows = 0, int columns = 0)
      : rows_(rows), columns_(columns), words_((columns + 63) / 64), bits_(rows * words_ + 1) {}

  int rows() const { return rows_; }
  int columns() const { return columns_; }
  int words() const { return static_cast<int>(words_); }
  Word* row(int y) { return bits_.data() + y * words_; }
  const Word* row(int y) const { return bits_.data() + y * words_; }

  bool get(int y, int x) const { return row(y)[x >> 6] >> (x & 63) & 1; }
  void set(int y, int x, bool bit = true) { row(y)[x >> 6] |= Word{bit} << (x & 63); }

  // Whether a bit is set from column `first` to column `last`.
  bool any(int y, int first, int last) const {
    const char* bytes = reinterpret_cast<const char*>(row(y));
    const auto window = [&](int x) {
      Word word;
      std::memcpy(&word, bytes + (x >> 3), sizeof word);
      return word >> (x & 7);
    };
    for (; last - first >= 56; first += 56) {
      if (window(first) << 8) return true;
    }
    return window(first) << (63 - (last - first));
  }

  // The first set column from `x` on. The row must have one.
  int next(int y, int x) const {
    const Word* word = row(y) + (x >> 6);
    if (const Word rest = *word >> (x & 63)) return x + std::countr_zero(rest);
    while (!*++word) continue;
    return static_cast<int>(word - row(y)) * 64 + std::countr_zero(*word);
  }

  // The last set column up to `x`. The row must have one.
  int previous(int y, int x) const {
    const Word* word = row(y) + (x >> 6);
    if (const Word rest = *word << (63 - (x & 63))) return x - std::countl_zero(rest);
    while (!*--word) continue;
    return static_cast<int>(word - row(y)) * 64 + 63 - std::countl_zero(*word);
  }

  // Word `i` of a row that is moved one column up or down, with zeros moved in.
  Word moved_up(int y, int i) const { return row(y)[i] << 1 | (i ? row(y)[i - 1] >> 63 : 0); }
  Word moved_down(int y, int i) const {
    return row(y)[i] >> 1 | (i + 1 < words() ? row(y)[i + 1] << 63 : 0);
  }

  // Calls `visit(column)` for each set bit of `word`, which stands for word `i` of a row.
  template <class Visit>
  static void each_bit(Word word, int i, const Visit& visit) {
    for (; word; word &= word - 1) visit(i * 64 + std::countr_zero(word));
  }

  BitGrid transposed() const {
    BitGrid result(columns_, rows_);
    for (int top = 0; top < rows_; top += 64) {
      for (int i = 0; i < words(); ++i) {
        Word block[64] = {};
        for (int y = top; y < top + 64 && y < rows_; ++y) block[y - top] = row(y)[i];
        transpose(block);
        for (int x = i * 64; x < i * 64 + 64 && x < columns_; ++x) {
          result.row(x)[top >> 6] = block[x & 63];
        }
      }
    }
    return result;
  }

 private:
  // Swaps the two off-diagonal quarters of the block, then of each quarter, and so on.
  static void transpose(Word (&block)[64]) {
    Word low = 0xffffffffu;
    for (int half = 32; half; half >>= 1, low ^= low << half) {
      for (int y = 0; y < 64; ++y) {
        if (y & half) continue;
        const Word change = (block[y] >> half ^ block[y + half]) & low;
        block[y] ^= change << half;
        block[y + half] ^= change;
      }
    }
  }

  int rows_, columns_;
  std::size_t words_;
  std::vector<Word> bits_;
};

}  // namespace heeler
