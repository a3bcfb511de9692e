// Who sees which cell. It is exact: all of it is in whole numbers.
#pragma once

#include "heeler/pursuit/city.hpp"

namespace heeler::pursuit {

// In cells. The widths are odd.
struct Views {
  int scout_width;
  int interceptor_width, interceptor_depth;
  int evader_width, evader_depth;
};

// Whether the segment between the two cells' centres meets only what the role sees.
inline bool is_clear(const City& city, Role role, Place from, Place to) {
  const Place span = to - from;
  const int rows = std::abs(span.row), columns = std::abs(span.column);
  const Place down = {std::int16_t(span.row < 0 ? -1 : 1), 0};
  const Place across = {0, std::int16_t(span.column < 0 ? -1 : 1)};

  // Negative if the segment leaves the cell for another row, and zero if it does so at a corner.
  int side = columns - rows;
  for (Place at = from; city.sees_terrain(role, at);) {
    if (at == to) return true;
    if (side == 0 && !city.sees_terrain(role, at + down) && !city.sees_terrain(role, at + across))
      break;
    const bool next_row = side <= 0, next_column = side >= 0;
    if (next_row) at = at + down, side += 2 * columns;
    if (next_column) at = at + across, side -= 2 * rows;
  }
  return false;
}

inline bool in_scout_square(const Views& views, Place scout, Place place) {
  return 2 * chebyshev(place - scout) < views.scout_width;
}

// `facing` is the move that goes that way, from 1 to 4. The scout has no use for it.
inline bool sees(const City& city, const Views& views, Role role, Place from, int facing,
                 Place to) {
  if (role == kScout) return int{in_scout_square(views, from, to)} & city.sees_terrain(role, to);
  const Place span = to - from, forward = kOffsets[facing];
  const int ahead = span.row * forward.row + span.column * forward.column;
  const int aside = span.row * forward.column - span.column * forward.row;
  const int width = role == kEvader ? views.evader_width : views.interceptor_width;
  const int depth = role == kEvader ? views.evader_depth : views.interceptor_depth;
  const bool in_box = (unsigned(ahead) < unsigned(depth)) & (2 * std::abs(aside) < width);
  return in_box && is_clear(city, role, from, to);
}

}  // namespace heeler::pursuit
