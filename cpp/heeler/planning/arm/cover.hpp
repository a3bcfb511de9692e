// Covers a mesh with few spheres.
#pragma once

#include "heeler/planning/arm/shape.hpp"

namespace heeler::planning::arm {

struct Cover {
  std::vector<Sphere> spheres;
  double excess;  // no point of a sphere is further than this from the mesh or its inside
};

// The spheres contain each triangle, and all that the triangles enclose. The excess is at most
// the tolerance. What the `given` spheres contain is left to them.
Cover cover(std::span<const Corners> triangles, double tolerance, std::span<const Sphere> given);

}  // namespace heeler::planning::arm
