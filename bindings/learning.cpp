#include <pybind11/stl.h>

#include "batch.hpp"
#include "gil.hpp"
#include "heeler/core/buffer.hpp"
#include "heeler/core/isa.hpp"
#include "heeler/learning/recurrent.hpp"

namespace heeler::bindings {
namespace {

using namespace heeler::learning;
using namespace py::literals;

// Owns a copy of the weights, aligned for the kernel.
class Recurrent {
 public:
  explicit Recurrent(const std::array<Array<float>, 4>& panels) {
    Layer* const layers[] = {&network_.encoder, &network_.gates, &network_.mixer, &network_.head};
    for (int i = 0; i < 4; ++i) {
      const Array<float>& given = panels[i];
      require(given.ndim() == 3 && given.shape(0) > 0 && given.shape(1) > 1 &&
                  given.shape(2) == kPanel && given.size() <= 1 << 28,
              "a layer is not in panels");
      weights_[i] = Buffer<float>(given.size());
      std::copy_n(given.data(), given.size(), weights_[i].data());
      *layers[i] = {weights_[i].data(), int(given.shape(1) - 1), int(given.shape(0) * kPanel)};
    }
    const auto& [encoder, gates, mixer, head] = network_;
    require(gates.outputs % (4 * kPanel) == 0 &&
                gates.inputs == encoder.outputs + gates.outputs / 4 &&
                mixer.inputs == gates.inputs && head.inputs == mixer.outputs,
            "the layers do not fit each other");
  }

  // The network's memory is in the columns of `memory` from `offset` on.
  Array<float> step(const Array<float>& observations, InPlace& memory, py::ssize_t offset,
                    int threads) const {
    check_threads(threads);
    require(
        memory.ndim() == 2 && offset >= 0 && offset <= memory.shape(1) - network_.gates.outputs / 2,
        "the memory is too small");
    const py::ssize_t count = memory.shape(0), stride = memory.shape(1),
                      width = network_.head.outputs;
    const float* const seen =
        checked(observations, "observations", {count, network_.encoder.inputs});
    checked(memory, "the memory", {count, stride});
    float* const remembered = memory.mutable_data() + offset;
    Array<float> logits({count, width});
    float* const out = logits.mutable_data();
    {
      const WithoutGil released;
      const Kernels& kernels = current_kernels<Kernels>();
      const Buffer<float> scratch(threads * scratch_floats(network_));
      parallel_for(
          (count + kBlockRows - 1) / kBlockRows, threads, [&](py::ssize_t block, int thread) {
            const py::ssize_t first = block * kBlockRows;
            const Rows rows = {int(std::min<py::ssize_t>(kBlockRows, count - first)),
                               seen + first * network_.encoder.inputs, remembered + first * stride,
                               stride, out + first * width};
            kernels.step(network_, rows, scratch.data() + thread * scratch_floats(network_));
          });
    }
    return logits;
  }

 private:
  Buffer<float> weights_[4];
  Network network_;
};

}  // namespace

void bind_learning(py::module_& module) {
  module.attr("PANEL") = kPanel;
  py::class_<Recurrent>(module, "Recurrent")
      .def(py::init<const std::array<Array<float>, 4>&>(), "panels"_a)
      .def("step", &Recurrent::step, "observations"_a, "memory"_a.noconvert(), "offset"_a,
           "threads"_a);
}

}  // namespace heeler::bindings
