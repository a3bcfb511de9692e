// A float's text, for the tables in which recordings hold millions of them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace heeler {

// Writes what "%#.9g" would, and gives its end. It gives null where that has an exponent.
inline char* write_nine_digits(float value, char* out) {
  // A float times 10^12 at most is exact in a double, so this rounds only once.
  double scaled = std::fabs(value);
  int decimals = value == 0 ? 8 : 0;
  for (; scaled != 0 && scaled < 1e8 && decimals < 12; scaled *= 10) ++decimals;
  if (value != 0 && !(scaled >= 1e8 && scaled < 1e9 - 1)) return nullptr;

  if (std::signbit(value)) *out++ = '-';
  auto digits = static_cast<std::uint32_t>(std::lrint(scaled));
  char* const end = out + std::max(9, decimals + 1) + 1;
  for (char* at = end; at != out; --decimals) {
    *--at = decimals == 0 ? '.' : static_cast<char>('0' + digits % 10);
    if (decimals != 0) digits /= 10;
  }
  return end;
}

}  // namespace heeler
