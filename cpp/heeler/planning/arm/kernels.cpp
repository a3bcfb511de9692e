// Compiled once for each instruction set. See docs/architecture.md for what may be included here.
#include "heeler/planning/arm/kernels.hpp"

#include "heeler/planning/arm/features.hpp"
#include "heeler/planning/arm/reach.hpp"
#include "heeler/planning/arm/steer.hpp"
#include "heeler/planning/arm/sweep.hpp"

namespace heeler {

template <>
const planning::arm::ArmKernels& compiled_kernels<planning::arm::ArmKernels, Isa::HEELER_ISA>() {
  namespace arm = planning::arm;
  static constexpr arm::ArmKernels kTable = {arm::place, arm::collide, arm::screen,
                                             arm::sweep, arm::reach,   arm::draw,
                                             arm::steer, arm::measure, arm::describe};
  return kTable;
}

}  // namespace heeler
