// NumPy arrays as the bindings take and check them.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <stdexcept>
#include <string>

namespace heeler::bindings {

namespace py = pybind11;

constexpr int kAligned = py::detail::npy_api::NPY_ARRAY_ALIGNED_;

// An argument that is strided or not aligned is copied.
template <class T>
using Array = py::array_t<T, py::array::c_style | kAligned>;

// An argument that is written to, for which a copy would not do. It is bound with `noconvert`.
using InPlace = py::array_t<float, py::array::c_style>;

using Shape = std::initializer_list<py::ssize_t>;

inline std::string shape_text(const py::ssize_t* sizes, std::size_t count) {
  std::string text = "(";
  for (std::size_t i = 0; i < count; ++i) text += (i ? ", " : "") + std::to_string(sizes[i]);
  return text + (count == 1 ? ",)" : ")");
}

// The array's data, if it has this shape.
template <class T, int kFlags>
const T* checked(const py::array_t<T, kFlags>& array, const char* name, Shape shape) {
  if (!std::equal(shape.begin(), shape.end(), array.shape(), array.shape() + array.ndim())) {
    throw std::invalid_argument(std::string(name) + " must have shape " +
                                shape_text(shape.begin(), shape.size()) + ", not " +
                                shape_text(array.shape(), array.ndim()));
  }
  if (!(array.flags() & kAligned)) {
    throw std::invalid_argument(std::string(name) + " must be aligned in memory");
  }
  return array.data();
}

template <class T, int kFlags>
const T* checked(const std::optional<py::array_t<T, kFlags>>& array, const char* name,
                 Shape shape) {
  return array ? checked(*array, name, shape) : nullptr;
}

// NumPy takes any byte but zero for true, where a C++ bool must be 0 or 1.
inline const std::uint8_t* as_bytes(const bool* flags) {
  return reinterpret_cast<const std::uint8_t*>(flags);
}

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

void bind_herding(py::module_& module);
void bind_learning(py::module_& module);
void bind_pursuit(py::module_& module);
void bind_planning(py::module_& module);
void bind_arm(py::module_& module);

}  // namespace heeler::bindings
