// Compiled once for each instruction set. See docs/architecture.md for what may be included here.
#include "heeler/planning/kernels.hpp"

#include "heeler/core/point_search.hpp"
#include "heeler/planning/judge.hpp"
#include "heeler/planning/swing.hpp"

namespace heeler {

template <>
const planning::Kernels& compiled_kernels<planning::Kernels, Isa::HEELER_ISA>() {
  static constexpr planning::Kernels kTable = {
      nearest_point,   nearest_points,    points_within,  planning::measure,
      planning::judge, planning::scatter, planning::toss, planning::steer,
  };
  return kTable;
}

}  // namespace heeler
