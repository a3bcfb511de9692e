// Points and frames in doubles, for what is worked out once.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "heeler/planning/arm/kernels.hpp"

namespace heeler::planning::arm {

struct Point3 {
  double v[3];

  template <class T>
  static Point3 of(const T* p) {
    return {{p[0], p[1], p[2]}};
  }
  double operator[](int i) const { return v[i]; }
  double& operator[](int i) { return v[i]; }
  Point3 operator+(Point3 b) const { return {{v[0] + b[0], v[1] + b[1], v[2] + b[2]}}; }
  Point3 operator-(Point3 b) const { return {{v[0] - b[0], v[1] - b[1], v[2] - b[2]}}; }
  Point3 operator*(double s) const { return {{v[0] * s, v[1] * s, v[2] * s}}; }
  double dot(Point3 b) const { return v[0] * b[0] + v[1] * b[1] + v[2] * b[2]; }
  double length() const { return std::sqrt(dot(*this)); }
  Point3 cross(Point3 b) const {
    return {{v[1] * b[2] - v[2] * b[1], v[2] * b[0] - v[0] * b[2], v[0] * b[1] - v[1] * b[0]}};
  }
  void to(float* out) const {
    for (int i = 0; i < 3; ++i) out[i] = static_cast<float>(v[i]);
  }
};

struct Sphere {
  Point3 centre;
  double radius;
};

// The box round the points added to it.
struct Bounds {
  Point3 low = {{HUGE_VAL, HUGE_VAL, HUGE_VAL}}, high = low * -1;

  void add(Point3 p) {
    for (int i = 0; i < 3; ++i) low[i] = std::min(low[i], p[i]), high[i] = std::max(high[i], p[i]);
  }
  Point3 middle() const { return (low + high) * 0.5; }
  int longest() const {
    const Point3 size = high - low;
    return static_cast<int>(std::max_element(size.v, size.v + 3) - size.v);
  }
};

struct Pose {
  Point3 axes[3], origin;

  // From a 4 x 4 matrix, row by row.
  static Pose of(const double* matrix) {
    const auto column = [&](int i) { return Point3{{matrix[i], matrix[4 + i], matrix[8 + i]}}; };
    return {{column(0), column(1), column(2)}, column(3)};
  }
  Point3 along(Point3 p) const { return axes[0] * p[0] + axes[1] * p[1] + axes[2] * p[2]; }
  Point3 at(Point3 p) const { return along(p) + origin; }
  Point3 turned(Point3 p) const { return {{axes[0].dot(p), axes[1].dot(p), axes[2].dot(p)}}; }
  Point3 local(Point3 p) const { return turned(p - origin); }
  Pose at(const Pose& p) const {
    return {{along(p.axes[0]), along(p.axes[1]), along(p.axes[2])}, at(p.origin)};
  }
  Pose local(const Pose& p) const {
    return {{turned(p.axes[0]), turned(p.axes[1]), turned(p.axes[2])}, local(p.origin)};
  }
  Placement<float> rounded() const {
    Placement<float> place;
    for (int i = 0; i < 3; ++i) axes[i].to(place.axes[i]);
    origin.to(place.origin);
    return place;
  }
};

constexpr Pose kIdentity = {{{{1, 0, 0}}, {{0, 1, 0}}, {{0, 0, 1}}}, {}};

// A unit vector at right angles to the unit vector `a`: the nearest to `hint`, if one is.
inline Point3 perpendicular(Point3 a, Point3 hint) {
  Point3 side = hint - a * a.dot(hint);
  if (side.length() <= 1e-7 * hint.length()) side = a.cross(kIdentity.axes[std::abs(a[0]) > 0.5]);
  return side * (1 / side.length());
}

}  // namespace heeler::planning::arm
