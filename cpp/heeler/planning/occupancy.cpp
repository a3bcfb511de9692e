#include "heeler/planning/occupancy.hpp"

#include <limits>
#include <vector>

#include "heeler/core/lanes.hpp"
#include "heeler/core/thread_pool.hpp"

namespace heeler::planning {
namespace {

double square(double value) { return value * value; }

// From a coordinate to the cell that begins at `cell`.
double gap_to(double at, int cell) { return std::max({cell - at, at - (cell + 1), 0.0}); }

}  // namespace

Occupancy::Occupancy(const bool* blocked, int rows, int columns, double radius)
    : by_row_(rows + 2, columns + 2), radius_(radius) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(blocked);
  for (int y = 0; y < rows + 2; ++y) {
    const bool border = y == 0 || y == rows + 1;
    for (int x = 0; x < columns; ++x) by_row_.set(y, x + 1, border || *bytes++);
    by_row_.set(y, 0);
    by_row_.set(y, columns + 1);
  }
  by_column_ = by_row_.transposed();
}

// The swept disc covers one interval of each row of cells, or of each column if there are fewer of
// those. Each end comes from the place where the disc's side, or failing that its cap, leaves the
// row.
bool Occupancy::clear(Point a, Point b) const {
  using Pair = double __attribute__((vector_size(16)));
  using Whole = int __attribute__((vector_size(8)));
  const double reach = radius_ + kMargin;
  if (!(min(min(a.x, a.y), min(b.x, b.y)) > reach && max(a.x, b.x) < columns() - reach &&
        max(a.y, b.y) < rows() - reach)) {
    return false;
  }
  // Indexing and mirroring take the place of branches, which could not be predicted.
  const bool steep = std::abs(b.y - a.y) > std::abs(b.x - a.x);
  const BitGrid* const grids[] = {&by_row_, &by_column_};
  const double from[] = {a.x, a.y}, change[] = {b.x - a.x, b.y - a.y};
  const double way = std::copysign(1, change[!steep]);
  const double x = from[steep], dx = change[steep], y = from[!steep], dy = std::abs(change[!steep]);
  const int first = static_cast<int>(y - way * reach), forward = static_cast<int>(way);
  const int last = static_cast<int>(y + way * (dy + reach));
  const double per_y = 1 / max(dy, 1e-200);
  const Pair outward = Pair{-1, 1} * std::copysign(1, dx), zero = {};

  // `sides` has how far ahead of `a` the row begins and ends.
  const auto sweep = [&](const auto& ends_in) {
    Pair sides = way * (first + 0.5 - y) + Pair{-0.5, 0.5};
    for (int row = first;; row += forward, sides += 1) {
      const Whole ends = __builtin_convertvector(ends_in(sides), Whole) + 1;
      if (grids[steep]->any(row + 1, min(ends[0], ends[1]), max(ends[0], ends[1]))) return false;
      if (row == last) return true;
    }
  };
  const auto share = [&](Pair ahead) { return clamp(ahead * per_y, zero, zero + 1); };
  if (radius_ == 0) {  // The margin alone may as well be square, which needs no roots.
    return sweep(
        [&](Pair sides) { return x + share(sides + Pair{-reach, reach}) * dx + outward * reach; });
  }
  const Pair side = Pair{-reach, reach} * (std::abs(dx) / std::sqrt(dx * dx + dy * dy + 1e-200));
  return sweep([&](Pair sides) {
    const Pair t = share(sides + side), gap = max(max(sides[0] - t * dy, t * dy - sides[1]), zero);
    const Pair squares = max(reach * reach - gap * gap, zero);
    return x + t * dx + outward * Pair{std::sqrt(squares[0]), std::sqrt(squares[1])};
  });
}

double Occupancy::distance(Point p) const {
  const int column = static_cast<int>(p.x) + 1, own = static_cast<int>(p.y);
  double least = std::numeric_limits<double>::infinity();
  for (const int direction : {-1, 1}) {
    // The border ends the loop, at the latest.
    for (int row = own; square(gap_to(p.y, row)) < least; row += direction) {
      const double across = std::min(gap_to(p.x, by_row_.previous(row + 1, column) - 1),
                                     gap_to(p.x, by_row_.next(row + 1, column) - 1));
      least = std::min(least, square(gap_to(p.y, row)) + square(across));
    }
  }
  return std::sqrt(least);
}

std::optional<Point> Occupancy::free_middle(Point low, Point high) const {
  const bool vertical = low.x == high.x;
  if (vertical) std::swap(low.x, low.y), std::swap(high.x, high.y);
  const BitGrid& bits = vertical ? by_column_ : by_row_;
  const int column = static_cast<int>((low.x + high.x) / 2) + 1;
  const int first = static_cast<int>(std::floor(std::max(low.y - reach(), -1.0)));
  const int last = static_cast<int>(std::min(low.y + reach(), bits.rows() - 2.0));
  for (int row = first; row <= last; ++row) {
    const double width = std::sqrt(std::max(square(reach()) - square(gap_to(low.y, row)), 0.0));
    low.x = std::max(low.x, bits.previous(row + 1, column) + width);
    high.x = std::min(high.x, bits.next(row + 1, column) - 1 - width);
    if (low.x >= high.x) return std::nullopt;
  }
  const double middle = (low.x + high.x) / 2;
  return vertical ? Point{low.y, middle} : Point{middle, low.y};
}

// The nearest wall is either straight above or below, or is nearest at a corner. For the corners
// this is Felzenszwalb and Huttenlocher's lower envelope of parabolas.
void Occupancy::each_distance_row(int stride, const RowVisitor& visit) const {
  const int width = columns();
  std::vector<int> above(width, -1), below(width, -1);  // each column's nearest blocked rows
  std::vector<double> vertical(width + 2), squares(2 * width + 1);
  struct Parabola {
    double x, height, lifted;  // lifted is height + x * x
  };
  std::vector<Parabola> hull(width + 1);

  for (int half_row = 1; half_row < 2 * rows(); half_row += stride) {
    check_interrupt();
    const double y = half_row / 2.0;
    for (int x = 0; x < width; ++x) {
      while (below[x] + 1 < y) {
        above[x] = below[x];
        below[x] = by_column_.next(x + 1, below[x] + 2) - 1;
      }
      vertical[x + 1] = square(std::max(std::min(y - (above[x] + 1), below[x] - y), 0.0));
    }

    int size = 0;
    for (int corner = 0; corner <= width; ++corner) {
      const double height = std::min(vertical[corner], vertical[corner + 1]);
      const Parabola c = {1.0 * corner, height, height + square(corner)};
      for (; size >= 2; --size) {
        const Parabola &a = hull[size - 2], &b = hull[size - 1];
        if ((b.lifted - a.lifted) * (c.x - b.x) < (c.lifted - b.lifted) * (b.x - a.x)) break;
      }
      hull[size++] = c;
    }

    for (int half_column = 0, i = 0; half_column <= 2 * width; ++half_column) {
      const auto value = [&](int k) {
        return square(half_column / 2.0 - hull[k].x) + hull[k].height;
      };
      while (i + 1 < size && value(i + 1) <= value(i)) ++i;
      squares[half_column] = std::min(value(i), vertical[half_column / 2 + 1]);
    }
    visit(half_row, squares);
  }
}

}  // namespace heeler::planning
