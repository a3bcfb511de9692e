// A grid cuts the solid into pieces. A piece lies within the hull of a few points: the corners of
// the triangles as its cell clips them, and those of the cell's corners that may be inside. So a
// sphere that holds these points holds the piece. Spheres are then chosen greedily, from those at
// the grid's corners and on the surface, each as large as the tolerance allows.
#include "heeler/planning/arm/cover.hpp"

#include <climits>
#include <queue>
#include <stdexcept>

#include "heeler/core/thread_pool.hpp"

namespace heeler::planning::arm {
namespace {

// The finest automatic tolerance, 1/150 of the diagonal, needs up to 5.8e6 cells for a cube.
constexpr double kMaxCells = 8e6;

using Polygon = std::vector<Point3>;

struct Piece {
  std::vector<Point3> points;
  Sphere bound = {};
  std::size_t on_surface = 0;  // of the points, which come first

  double reach_from(Point3 centre) const {
    double most = 0;
    for (const Point3& p : points) most = std::max(most, (p - centre).dot(p - centre));
    return std::sqrt(most);
  }

  bool lies_in(const Sphere& sphere) const {
    const double apart = (bound.centre - sphere.centre).length();
    return apart + bound.radius <= sphere.radius ||
           (apart <= sphere.radius && reach_from(sphere.centre) <= sphere.radius);
  }
};

// In units of a cell. Two layers of cells all round it are empty.
class Pieces {
 public:
  Pieces(std::span<const Corners> triangles, Point3 size) {
    for (int i = 0; i < 3; ++i) sides_[i] = static_cast<int>(size[i]) + 6;
    number_.assign(std::size_t(sides_[0]) * sides_[1] * sides_[2], -1);
    for (const Corners& corners : triangles) {
      check_interrupt();
      clip({corners.begin(), corners.end()}, 0, 0);
    }
    add_inside();
    for (Piece& piece : all) {
      Point3 sum = {};
      for (const Point3& p : piece.points) sum = sum + p;
      piece.bound.centre = sum * (1.0 / piece.points.size());
      piece.bound.radius = piece.reach_from(piece.bound.centre);
    }
  }

  // Calls `visit` with the number of each piece that lies in the sphere, and that is wanted.
  template <class Wanted, class Visit>
  void each_in(const Sphere& sphere, const Wanted& wanted, const Visit& visit) const {
    int low[3], high[3];
    for (int i = 0; i < 3; ++i) {
      const double last = sides_[i] - 1;
      low[i] = static_cast<int>(std::clamp(sphere.centre[i] - sphere.radius, 0.0, last + 1));
      high[i] = static_cast<int>(std::clamp(sphere.centre[i] + sphere.radius, -1.0, last));
    }
    for (int x = low[0]; x <= high[0]; ++x) {
      for (int y = low[1]; y <= high[1]; ++y) {
        for (int z = low[2]; z <= high[2]; ++z) {
          const int n = number_[(x * sides_[1] + y) * sides_[2] + z];
          if (n >= 0 && wanted(n) && all[n].lies_in(sphere)) visit(n);
        }
      }
    }
  }

  void leave_to(std::span<const Sphere> spheres) {
    std::vector<bool> gone(all.size());
    for (const Sphere& sphere : spheres) {
      each_in(sphere, [&](int n) { return !gone[n]; }, [&](int n) { gone[n] = true; });
    }
    std::vector<Piece> left;
    for (int& n : number_) {
      if (n < 0) continue;
      if (!gone[n]) left.push_back(std::move(all[n]));
      n = gone[n] ? -1 : static_cast<int>(left.size()) - 1;
    }
    all = std::move(left);
  }

  int cell_at(Point3 p) const {
    return (int(p[0]) * sides_[1] + int(p[1])) * sides_[2] + int(p[2]);
  }
  std::size_t cells() const { return number_.size(); }

  std::vector<Piece> all;
  std::vector<Point3> deep;  // corners that are surely inside

 private:
  Piece& piece_at(int cell) {
    if (number_[cell] < 0) number_[cell] = static_cast<int>(all.size()), all.emplace_back();
    return all[number_[cell]];
  }

  // Cuts the polygon into slabs along this axis, and each of those along the next.
  void clip(Polygon rest, int axis, int cell) {
    if (axis == 3) {
      Piece& piece = piece_at(cell);
      for (const Point3& p : rest) {
        const auto same = [&](const Point3& q) { return (p - q).dot(p - q) < 1e-16; };
        const auto lately = piece.points.end() - std::min<std::size_t>(piece.points.size(), 32);
        if (std::none_of(lately, piece.points.end(), same)) piece.points.push_back(p);
      }
      piece.on_surface = piece.points.size();
      return;
    }
    const auto along = [axis](const Point3& p) { return p[axis]; };
    for (int slab = int(std::ranges::min(rest, {}, along)[axis]); !rest.empty(); ++slab) {
      Polygon below, above;
      for (std::size_t i = 0; i < rest.size(); ++i) {
        const Point3 a = rest[i], b = rest[(i + 1) % rest.size()];
        const double from = a[axis] - (slab + 1), to = b[axis] - (slab + 1);
        (from < 0 ? below : above).push_back(a);
        if ((from < 0) == (to < 0)) continue;
        below.push_back(a + (b - a) * (from / (from - to))), above.push_back(below.back());
      }
      if (!below.empty()) clip(std::move(below), axis + 1, cell * sides_[axis] + slab);
      rest = std::move(above);
    }
  }

  // Outside is what a flood from the border reaches, so the triangles' facing does not matter.
  void add_inside() {
    const int strides[] = {sides_[1] * sides_[2], sides_[2], 1}, cells = int(number_.size());
    std::vector<bool> outside(cells);
    outside[0] = true;
    for (std::vector<int> waiting = {0}; !waiting.empty();) {
      const int cell = waiting.back();
      waiting.pop_back();
      for (const int stride : strides) {
        for (const int next : {cell - stride, cell + stride}) {
          if (next < 0 || next >= cells || outside[next] || number_[next] >= 0) continue;
          outside[next] = true, waiting.push_back(next);
        }
      }
    }
    const std::vector<int> surface = number_;
    for (int cell = strides[0] + strides[1] + 1; cell < cells; ++cell) {
      int around[8];  // the cells at this one's first corner
      for (int i = 0; i < 8; ++i) {
        around[i] = cell - i / 4 * strides[0] - i / 2 % 2 * strides[1] - i % 2;
      }
      if (std::ranges::any_of(around, [&](int each) { return outside[each]; })) continue;
      const Point3 corner = {{1.0 * (cell / strides[0]), 1.0 * (cell / strides[1] % sides_[1]),
                              1.0 * (cell % sides_[2])}};
      for (const int each : around) piece_at(each).points.push_back(corner);
      if (std::ranges::any_of(around, [&](int each) { return surface[each] < 0; })) {
        deep.push_back(corner);
      }
    }
  }

  int sides_[3];
  std::vector<int> number_;  // of each cell's piece, or -1
};

// A sphere at a corner that a neighbour's nearly contains is kept small, which saves most of the
// work of choosing. The large ones are then those along the middle of the solid.
std::vector<Sphere> inner_offers(const Pieces& pieces, const Shape& surface, double tolerance) {
  const std::vector<double> depths = surface.distances(pieces.deep);
  std::vector<float> depth_at(pieces.cells());
  for (std::size_t i = 0; i < depths.size(); ++i) {
    depth_at[pieces.cell_at(pieces.deep[i])] = static_cast<float>(depths[i]);
  }
  std::vector<Sphere> offers;
  for (std::size_t i = 0; i < depths.size(); ++i) {
    bool outdone = false;
    for (int k = 0; k < 27 && !outdone; ++k) {
      const Point3 step = {{k / 9 - 1.0, k / 3 % 3 - 1.0, k % 3 - 1.0}};
      const double gain = depth_at[pieces.cell_at(pieces.deep[i] + step)] - depths[i];
      outdone = k != 13 && gain > 0.85 * step.length();
    }
    const double depth = outdone && depths[i] > 4 ? 0 : depths[i];
    offers.push_back({pieces.deep[i], depth + tolerance});
  }
  return offers;
}

// The pieces of the surface that no sphere has yet, in bunches that lie close together.
class Bare {
 public:
  explicit Bare(const Pieces& pieces) : pieces_(pieces.all) {
    for (int n = 0; n < std::ssize(pieces_); ++n) {
      if (pieces_[n].on_surface) numbers_.push_back(n);
    }
    if (!numbers_.empty()) bunch(numbers_);
  }

  // With `take`, they are no longer bare.
  int count_in(const Sphere& sphere, bool take) {
    int found = 0;
    for (int at = 0; at < std::ssize(bunches_);) {
      Bunch& bunch = bunches_[at];
      double square = 0;
      for (int i = 0; i < 3; ++i) {
        const double c = sphere.centre[i];
        const double gap = c - std::clamp(c, bunch.centres.low[i], bunch.centres.high[i]);
        square += gap * gap;
      }
      at = square > sphere.radius * sphere.radius ? bunch.next : at + 1;
      if (square > sphere.radius * sphere.radius) continue;
      for (int i = static_cast<int>(bunch.numbers.size()) - 1; i >= 0; --i) {
        if (!pieces_[bunch.numbers[i]].lies_in(sphere)) continue;
        ++found;
        if (!take) continue;
        bunch.numbers[i] = bunch.numbers.back();
        bunch.numbers = bunch.numbers.first(bunch.numbers.size() - 1);
      }
    }
    return found;
  }

 private:
  struct Bunch {
    Bounds centres;
    std::span<int> numbers;  // of a leaf
    int next;                // the first bunch that is not within this one
  };

  void bunch(std::span<int> numbers) {
    const std::size_t at = bunches_.size(), half = numbers.size() / 2;
    Bounds centres;
    for (const int n : numbers) centres.add(pieces_[n].bound.centre);
    bunches_.push_back({centres, half < 8 ? numbers : std::span<int>(), 0});
    if (half >= 8) {
      const auto along = [&, axis = centres.longest()](int n) {
        return std::pair(pieces_[n].bound.centre[axis], n);
      };
      std::ranges::nth_element(numbers, numbers.begin() + half, {}, along);
      bunch(numbers.first(half)), bunch(numbers.subspan(half));
    }
    bunches_[at].next = static_cast<int>(bunches_.size());
  }

  const std::vector<Piece>& pieces_;
  std::vector<int> numbers_;
  std::vector<Bunch> bunches_;
};

// Takes the sphere with the most bare surface, again and again, and then fills what is left inside.
std::vector<int> choose(const Pieces& pieces, const std::vector<Sphere>& offers) {
  Bare bare(pieces);
  std::priority_queue<std::pair<int, int>> queue;  // by what each may gain at most
  for (int i = 0; i < std::ssize(offers); ++i) queue.emplace(INT_MAX, i);
  std::vector<int> chosen;
  while (!queue.empty()) {
    check_interrupt();
    const int offer = queue.top().second, gain = bare.count_in(offers[offer], false);
    queue.pop();
    if (gain && !queue.empty() && gain < queue.top().first) {
      queue.emplace(gain, offer);
    } else if (gain) {
      chosen.push_back(offer), bare.count_in(offers[offer], true);
    }
  }

  const auto any = [](int) { return true; };
  std::vector<int> layers(pieces.all.size());
  const auto lay = [&](int i) { pieces.each_in(offers[i], any, [&](int n) { ++layers[n]; }); };
  std::ranges::for_each(chosen, lay);
  for (std::size_t n = 0; n < layers.size(); ++n) {
    if (layers[n]) continue;
    check_interrupt();
    const auto worth = [&](const Sphere& s) { return pieces.all[n].lies_in(s) ? s.radius : 0; };
    chosen.push_back(
        static_cast<int>(std::ranges::max_element(offers, {}, worth) - offers.begin()));
    lay(chosen.back());
    if (!layers[n]) throw std::logic_error("a piece of a mesh has no sphere");
  }

  // Later spheres make some of the earlier ones needless.
  std::ranges::reverse(chosen);
  std::erase_if(chosen, [&](int i) {
    bool needed = false;
    pieces.each_in(offers[i], any, [&](int n) { needed |= layers[n] == 1; });
    if (!needed) pieces.each_in(offers[i], any, [&](int n) { --layers[n]; });
    return !needed;
  });
  return chosen;
}

}  // namespace

Cover cover(std::span<const Corners> triangles, double tolerance, std::span<const Sphere> given) {
  constexpr double kCells = 2;  // in the tolerance, which is then more than a cell's diagonal
  const double pitch = tolerance / kCells;
  Bounds bounds;
  for (const Corners& corners : triangles) {
    for (const Point3& corner : corners) bounds.add(corner);
  }
  const Point3 size = (bounds.high - bounds.low) * (1 / pitch);
  if ((size[0] + 6) * (size[1] + 6) * (size[2] + 6) > kMaxCells) {
    throw std::invalid_argument("the tolerance is too fine for its size");
  }
  // A corner of the grid is in the middle, where a round link has its axis. It is a hair off, so
  // that no face runs through corners.
  constexpr Point3 kHair = {{0.0031415926, 0.0017320508, 0.0027182818}};
  Point3 origin = bounds.middle();
  for (int i = 0; i < 3; ++i) origin[i] -= (std::floor(size[i] / 2) + 3 + kHair[i]) * pitch;
  std::vector<Corners> scaled(triangles.begin(), triangles.end());
  for (Corners& corners : scaled) {
    for (Point3& corner : corners) corner = (corner - origin) * (1 / pitch);
  }

  Pieces pieces(scaled, size);
  std::vector<Sphere> settled;
  for (const auto& [centre, radius] : given) {
    settled.push_back({(centre - origin) * (1 / pitch), radius / pitch});
  }
  pieces.leave_to(settled);
  std::vector<Sphere> offers = inner_offers(pieces, Shape(scaled, false), kCells);
  for (const Piece& piece : pieces.all) {
    if (!piece.on_surface) continue;
    const auto off = [&](const Point3& p) { return (p - piece.bound.centre).length(); };
    const auto surface = std::span(piece.points).first(piece.on_surface);
    offers.push_back({*std::ranges::min_element(surface, {}, off), kCells});
  }
  const std::vector<int> chosen = choose(pieces, offers);

  // Each piece goes to the sphere that holds it with the most to spare, and the spheres shrink.
  std::vector<double> spare(pieces.all.size(), -1), shrink(chosen.size(), HUGE_VAL);
  std::vector<int> owner(pieces.all.size());
  for (int i = 0; i < std::ssize(chosen); ++i) {
    const Sphere& sphere = offers[chosen[i]];
    pieces.each_in(
        sphere, [](int) { return true; },
        [&](int n) {
          const double left = sphere.radius - pieces.all[n].reach_from(sphere.centre);
          if (left > spare[n]) spare[n] = left, owner[n] = i;
        });
  }
  for (std::size_t n = 0; n < owner.size(); ++n)
    shrink[owner[n]] = std::min(shrink[owner[n]], spare[n]);
  Cover result = {{}, 0};
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    const auto& [centre, radius] = offers[chosen[i]];
    const double less = std::min(shrink[i], radius) - 1e-6;
    result.spheres.push_back({centre * pitch + origin, (radius - less) * pitch});
    result.excess = std::max(result.excess, (kCells - less) * pitch);
  }
  return result;
}

}  // namespace heeler::planning::arm
