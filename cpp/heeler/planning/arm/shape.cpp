#include "heeler/planning/arm/shape.hpp"

#include "heeler/core/isa.hpp"
#include "heeler/core/thread_pool.hpp"

namespace heeler::planning::arm {
namespace {

// Its longest side is the base.
Triangle flattened(Corners corners) {
  const auto side = [&](int i) { return (corners[(i + 1) % 3] - corners[i]).length(); };
  int longest = side(1) > side(0);
  if (side(2) > side(longest)) longest = 2;
  const double base = side(longest);
  std::rotate(corners.begin(), corners.begin() + longest, corners.end());
  const Point3 x = base > 0 ? (corners[1] - corners[0]) * (1 / base) : kIdentity.axes[0];
  const Point3 apex = corners[2] - corners[0], y = perpendicular(x, apex);
  const double u = apex.dot(x), v = std::max(apex.dot(y), 0.0);
  const auto inverse = [&](double run) { return float(1 / (run * run + v * v + 1e-20)); };
  return {Pose{{x, y, x.cross(y)}, corners[0]}.rounded(),
          float(base),
          {float(u), float(v)},
          {inverse(u), inverse(base - u)}};
}

// 1 or -1 if the line from `p` up the z axis passes through the triangle, by its facing.
int crossing(const Corners& corners, Point3 p) {
  int winding = 0;
  for (int i = 0; i < 3; ++i) {
    // Both triangles at an edge work out the same number for it, so no line slips between them.
    Point3 a = corners[i], b = corners[(i + 1) % 3];
    if ((a[1] <= p[1]) == (b[1] <= p[1])) continue;
    const bool rising = a[1] <= p[1];
    if (!rising) std::swap(a, b);
    if ((b - a).cross(p - a)[2] > 0) winding += rising ? 1 : -1;
  }
  const Point3 normal = (corners[1] - corners[0]).cross(corners[2] - corners[0]);
  return winding * normal.dot(corners[0] - p) > 0 ? winding : 0;
}

}  // namespace

Shape::Shape(Obstacle::Form form, Point3 half) : form_(form), half_(half) {}

Shape::Shape(std::span<const Point3> points) : form_(Obstacle::Form::points) {
  if (points.empty()) return;
  Bounds all;
  for (const Point3& point : points) all.add(point);
  middle_ = all.middle(), half_ = all.high - middle_;
  std::vector<Item> items(points.size());
  for (std::size_t i = 0; i < points.size(); ++i) (points[i] - middle_).to(items[i].centre);
  file(items, 0, 24, [](Bounds& bounds, const Item& item) { bounds.add(Point3::of(item.centre)); });
  points_.reserve(3 * items.size());
  for (const Item& item : items) points_.insert(points_.end(), item.centre, item.centre + 3);
}

Shape::Shape(std::span<const Corners> triangles, bool solid) : form_(Obstacle::Form::triangles) {
  if (triangles.empty()) return;
  Bounds all;
  for (const Corners& corners : triangles) {
    for (const Point3& corner : corners) all.add(corner);
  }
  middle_ = all.middle(), half_ = all.high - middle_;
  const auto centred = [&](const Item& item) {
    const Corners& given = triangles[item.index];
    return Corners{given[0] - middle_, given[1] - middle_, given[2] - middle_};
  };
  std::vector<Item> items(triangles.size());
  for (int i = 0; i < std::ssize(items); ++i) {
    items[i].index = i;
    const Corners corners = centred(items[i]);
    (corners[0] + corners[1] + corners[2]).to(items[i].centre);
  }
  const double spare = 1e-6 * half_.length();  // for rounding
  file(items, 0, 4, [&](Bounds& bounds, const Item& item) {
    for (const Point3& corner : centred(item)) {
      for (const double by : {-spare, spare}) bounds.add(corner + Point3{{by, by, by}});
    }
  });
  triangles_.reserve(items.size());
  for (const Item& item : items) {
    triangles_.push_back(flattened(centred(item)));
    if (solid) corners_.push_back(centred(item));
  }
}

// Halves the items along their longest side, down to leaves of this size.
template <class Include>
Bounds Shape::file(std::span<Item> items, int first, int leaf, const Include& include) {
  const std::size_t at = bins_.size();
  const int count = static_cast<int>(items.size());
  bins_.push_back({{}, {}, 0, first, count <= leaf ? count : 0});
  Bounds bounds;
  if (count <= leaf) {
    for (const Item& item : items) include(bounds, item);
  } else {
    if (count > 1 << 16) check_interrupt();
    Bounds centres;
    for (int i = 0; i < count; i += 1 + count / 64) centres.add(Point3::of(items[i].centre));
    const int axis = centres.longest(), half = count / 2;
    std::ranges::nth_element(items, items.begin() + half, {},
                             [axis](const Item& item) { return item.centre[axis]; });
    bounds = file(items.first(half), first, leaf, include);
    const Bounds rest = file(items.subspan(half), first + half, leaf, include);
    bounds.add(rest.low), bounds.add(rest.high);
  }
  bounds.low.to(bins_[at].low), bounds.high.to(bins_[at].high);
  bins_[at].next = static_cast<int>(bins_.size());
  return bounds;
}

Obstacle Shape::placed(const Pose& pose, double radius) const {
  Pose centred = pose;
  centred.origin = pose.at(middle_);
  // What floats may be off by, for one that is large or far away.
  const double rounding = 2e-7 * (centred.origin.length() + !bins_.empty() * half_.length());
  Obstacle obstacle = {form_,
                       centred.rounded(),
                       {},
                       float(radius + rounding),
                       int(bins_.size()),
                       bins_.data(),
                       points_.data(),
                       triangles_.data()};
  half_.to(obstacle.half);
  return obstacle;
}

Bounds Shape::bounds(const Pose& pose) const {
  Point3 reach = {};
  for (int i = 0; i < 3; ++i) {
    for (int k = 0; k < 3; ++k) reach[i] += std::abs(pose.axes[k][i]) * half_[k];
  }
  return {pose.at(middle_) - reach, pose.at(middle_) + reach};
}

double Shape::least_distance(Point3 point) const {
  for (int i = 0; i < 3; ++i) point[i] = std::max(std::abs(point[i] - middle_[i]) - half_[i], 0.0);
  return point.length();
}

bool Shape::contains(Point3 point) const {
  const Point3 p = point - middle_;
  if (std::abs(p[2]) > half_[2]) return false;
  int winding = 0;
  for (int at = 0; at < std::ssize(bins_);) {
    const Bin& bin = bins_[at];
    const bool above = bin.low[0] <= p[0] && p[0] <= bin.high[0] && bin.low[1] <= p[1] &&
                       p[1] <= bin.high[1] && p[2] <= bin.high[2];
    at = above ? at + 1 : bin.next;
    for (int i = 0; above && i < bin.count; ++i) winding += crossing(corners_[bin.first + i], p);
  }
  return winding != 0;
}

std::vector<double> Shape::distances(std::span<const Point3> points) const {
  const Obstacle obstacle = placed(kIdentity, 0);
  std::vector<double> found;
  for (std::size_t first = 0; first < points.size(); first += kBatch) {
    alignas(64) Row rows[3], squares;
    for (int lane = 0; lane < kBatch; ++lane) {
      const Point3 p = points[std::min(first + lane, points.size() - 1)] - middle_;
      for (int i = 0; i < 3; ++i) rows[i][lane] = static_cast<float>(p[i]);
    }
    check_interrupt();
    current_kernels<ArmKernels>().measure(obstacle, rows, squares);
    for (const float square : squares) found.push_back(std::sqrt(square));
  }
  found.resize(points.size());
  return found;
}

}  // namespace heeler::planning::arm
