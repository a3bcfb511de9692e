#include <pybind11/stl.h>

#include <cstdlib>

#include "arrays.hpp"
#include "gil.hpp"
#include "heeler/core/batch.hpp"
#include "heeler/core/digits.hpp"
#include "heeler/core/isa.hpp"
#include "heeler/core/noise.hpp"
#include "heeler/core/thread_pool.hpp"

namespace heeler::bindings {
namespace {

Array<std::uint64_t> episode_keys(std::uint64_t seed, const Array<std::int64_t>& worlds,
                                  const Array<float>& observations) {
  require(observations.ndim() == 2, "observations must have two axes");
  const py::ssize_t count = observations.shape(0), width = observations.shape(1);
  const std::int64_t* world = checked(worlds, "worlds", {count});
  Array<std::uint64_t> keys(count);
  for (py::ssize_t i = 0; i < count; ++i) {
    keys.mutable_data()[i] = episode_key(seed, world[i], observations.data() + i * width, width);
  }
  return keys;
}

Array<float> normal_noise(const Array<std::uint64_t>& keys, const Array<std::uint32_t>& counters,
                          py::ssize_t width) {
  require(width >= 0 && width <= INT32_MAX, "the width is out of range");
  const py::ssize_t count = keys.size();
  const std::uint32_t* counter = checked(counters, "counters", {count});
  Array<float> noise({count, width});
  for (py::ssize_t i = 0; i < count; ++i) {
    fill_normal(keys.data()[i], counter[i], noise.mutable_data() + i * width, width);
  }
  return noise;
}

// `logits` has the options of each choice in turn. With all of them zero, this is a random player.
Array<std::int64_t> draw_choices(const Array<float>& logits, const std::vector<int>& sizes,
                                 const Array<std::uint64_t>& keys,
                                 const Array<std::uint32_t>& counters) {
  const py::ssize_t count = keys.size();
  py::ssize_t width = 0;
  for (const int size : sizes) require(size > 0, "a choice needs an option"), width += size;
  const float* row = checked(logits, "logits", {count, width});
  const std::uint32_t* counter = checked(counters, "counters", {count});
  Array<std::int64_t> choices({count, py::ssize_t(sizes.size())});
  std::int64_t* to = choices.mutable_data();
  std::vector<float> sums(width);
  for (py::ssize_t i = 0; i < count; ++i) {
    Stream stream{derive(keys.data()[i], counter[i])};
    for (const int size : sizes)
      *to++ = draw_softmax(row, size, stream.uniform(), sums.data()), row += size;
  }
  return choices;
}

py::bytes csv_rows(const Array<float>& table) {
  require(table.ndim() == 2, "the table must have two axes");
  std::string text;
  for (py::ssize_t i = 0; i < table.size(); ++i) {
    char cell[16];
    if (const char* end = write_nine_digits(table.data()[i], cell)) {
      text.append(cell, end - cell);
    } else {
      text += std::string(py::str("{:#.9g}").format(table.data()[i]));
    }
    text += (i + 1) % table.shape(1) ? ',' : '\n';
  }
  return text;
}

// Otherwise pickle's protocols 0 and 1 make an instance of pybind11's base class, which aborts.
void refuse_pickling(const py::module_& module) {
  const py::cpp_function refuse([](py::handle self) {
    throw py::type_error(std::string("cannot pickle '") + Py_TYPE(self.ptr())->tp_name +
                         "' object");
  });
  for (const auto& [name, member] : py::dict(module.attr("__dict__"))) {
    if (PyType_Check(member.ptr())) py::module_::import("copyreg").attr("pickle")(member, refuse);
  }
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  using namespace py::literals;
  module.doc() = "The C++ core. It is private: use the classes of each domain.";
  if (const char* forced = std::getenv("HEELER_ISA"); forced && *forced) use_isa(forced);
  set_interrupt_check(raise_pending_signal);
  py::register_exception_translator([](std::exception_ptr error) {
    try {
      std::rethrow_exception(error);
    } catch (const ResetNeeded& needed) {
      py::set_error(py::module_::import("gymnasium.error").attr("ResetNeeded"), needed.what());
    }
  });

  module.attr("MAX_THREADS") = kMaxThreads;
  module.def("available_threads", available_threads);
  module.def("supported_isas", supported_isas);
  module.def("current_isa", [] { return isa_name(current_isa()); });
  module.def("use_isa", use_isa, "name"_a, "Applies to the simulators that are made from now on.");
  module.def("episode_keys", episode_keys, "seed"_a, "worlds"_a, "observations"_a);
  module.def("normal_noise", normal_noise, "keys"_a, "counters"_a, "width"_a);
  module.def("csv_rows", csv_rows, "table"_a);
  module.def("draw_choices", draw_choices, "logits"_a, "sizes"_a, "keys"_a, "counters"_a);

  py::module_ herding = module.def_submodule("herding");
  bind_herding(herding);
  py::module_ learning = module.def_submodule("learning");
  bind_learning(learning);
  py::module_ pursuit = module.def_submodule("pursuit");
  bind_pursuit(pursuit);
  py::module_ planning = module.def_submodule("planning");
  bind_planning(planning);
  bind_arm(planning);
  for (const py::module_& each : {herding, learning, pursuit, planning}) refuse_pickling(each);
}

}  // namespace heeler::bindings
