// Compiled once for each instruction set. See docs/architecture.md for what may be included here.
#include "heeler/herding/kernels.hpp"

#include "heeler/herding/large_flocks.hpp"
#include "heeler/herding/shepherd_rules.hpp"
#include "heeler/herding/small_flocks.hpp"
#include "heeler/herding/survey.hpp"

namespace heeler {

template <>
const herding::Kernels& compiled_kernels<herding::Kernels, Isa::HEELER_ISA>() {
  static constexpr herding::Kernels kTable = {
      all_within,
      herding::step_tile,
      herding::begin_large_step,
      herding::sense_large_flock,
      herding::finish_large_step,
      herding::steer,
      herding::survey,
  };
  return kTable;
}

}  // namespace heeler
