// Exact geometry of a disc among blocked cells. Lengths are in cells, and cell (row, column) is the
// closed square from (column, row) to (column + 1, row + 1). All that is off the map is blocked.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <span>
#include <utility>

#include "heeler/core/bit_grid.hpp"

namespace heeler::planning {

struct Point {
  double x, y;
};

// An edge stays this much further from a wall than the radius, so that no rounding, in a test or in
// the change to metres, can make it touch. A state needs twice as much, which leaves room to move.
constexpr double kMargin = 1e-6;

class Occupancy {
 public:
  Occupancy(const bool* blocked, int rows, int columns, double radius);

  int rows() const { return by_row_.rows() - 2; }
  int columns() const { return by_row_.columns() - 2; }
  double radius() const { return radius_; }
  // A state is free if it is further than this from every wall.
  double reach() const { return radius_ + 2 * kMargin; }

  // The cells, with a blocked border round them: the map's first is at (1, 1).
  const BitGrid& bordered() const { return by_row_; }

  bool on_map(Point p) const { return p.x >= 0 && p.x < columns() && p.y >= 0 && p.y < rows(); }

  // The distance from a point on the map to the nearest wall.
  double distance(Point p) const;

  // Whether the disc can slide from `a` to `b`.
  bool clear(Point a, Point b) const;

  // The middle of the free part of a horizontal or vertical segment that lies within one cell.
  // Along such a segment each wall only nears or only recedes, so the free part is in one piece.
  std::optional<Point> free_middle(Point low, Point high) const;

  // Calls `visit(Y, squares)` for Y = 1, 1 + stride, ... below 2 * rows. `squares[X]` is the
  // squared distance from (X / 2, Y / 2) to the nearest wall, for X from 0 to 2 * columns.
  using RowVisitor = std::function<void(int, std::span<const double>)>;
  void each_distance_row(int stride, const RowVisitor& visit) const;

 private:
  BitGrid by_row_, by_column_;
  double radius_;
};

}  // namespace heeler::planning
