// An obstacle's form, ready to be placed. Scenes share it, so moving a cloud costs nothing.
#pragma once

#include <span>
#include <vector>

#include "heeler/planning/arm/geometry.hpp"

namespace heeler::planning::arm {

using Corners = std::array<Point3, 3>;

class Shape {
 public:
  Shape(Obstacle::Form form, Point3 half);  // a box or a cylinder
  explicit Shape(std::span<const Point3> points);
  Shape(std::span<const Corners> triangles, bool solid);

  Obstacle placed(const Pose& pose, double radius) const;
  Bounds bounds(const Pose& pose) const;
  double least_distance(Point3 point) const;  // it is no nearer than this

  // A solid mesh has an inside, which distances to its triangles do not show.
  bool is_solid() const { return !corners_.empty(); }
  bool contains(Point3 point) const;

  std::vector<double> distances(std::span<const Point3> points) const;

 private:
  struct Item {
    float centre[3];
    int index;
  };

  template <class Include>
  Bounds file(std::span<Item> items, int first, int leaf, const Include& include);

  Obstacle::Form form_;
  // Floats are kept about the middle, as a file's own origin may be far away.
  Point3 middle_ = {}, half_ = {};
  std::vector<Bin> bins_;
  std::vector<float> points_;
  std::vector<Triangle> triangles_;
  std::vector<Corners> corners_;  // of a solid
};

}  // namespace heeler::planning::arm
