cmake_minimum_required(VERSION 3.20...4.0)
project(heeler LANGUAGES CXX)

option(HEELER_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Link-time optimisation could move code of one instruction set into another's functions.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

find_package(Threads REQUIRED)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

include_directories(cpp)
# Without fused multiply-adds, every instruction set rounds alike.
add_compile_options(-fno-math-errno -ffp-contract=off -Wall -Wextra -Wpedantic)
if(HEELER_WERROR)
  add_compile_options(-Werror)
endif()

set(ISAS baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT CMAKE_OSX_ARCHITECTURES MATCHES "arm64")
  add_compile_definitions(HEELER_X86)
  list(APPEND ISAS avx2 avx512)
  set(FLAGS_avx2 -mavx2)
  set(FLAGS_avx512 -mavx512f -mavx512dq -mavx512bw -mavx512vl)
endif()

pybind11_add_module(_core NO_EXTRAS
  bindings/arm.cpp
  bindings/core.cpp
  bindings/herding.cpp
  bindings/learning.cpp
  bindings/planning.cpp
  bindings/pursuit.cpp
  cpp/heeler/core/isa.cpp
  cpp/heeler/core/point_index.cpp
  cpp/heeler/core/strip_index.cpp
  cpp/heeler/core/thread_pool.cpp
  cpp/heeler/herding/senses.cpp
  cpp/heeler/herding/simulator.cpp
  cpp/heeler/herding/starts.cpp
  cpp/heeler/planning/arm/arm.cpp
  cpp/heeler/planning/arm/arm_world.cpp
  cpp/heeler/planning/arm/cover.cpp
  cpp/heeler/planning/arm/inverse.cpp
  cpp/heeler/planning/arm/shape.cpp
  cpp/heeler/planning/arm/space.cpp
  cpp/heeler/planning/field.cpp
  cpp/heeler/planning/function_world.cpp
  cpp/heeler/planning/grid_search.cpp
  cpp/heeler/planning/grid_world.cpp
  cpp/heeler/planning/lattice.cpp
  cpp/heeler/planning/occupancy.cpp
  cpp/heeler/planning/pendulum.cpp
  cpp/heeler/pursuit/city.cpp
  cpp/heeler/pursuit/observation.cpp
  cpp/heeler/pursuit/simulator.cpp
  cpp/heeler/pursuit/tracker.cpp
)
target_link_libraries(_core PRIVATE Threads::Threads)

foreach(isa IN LISTS ISAS)
  add_library(kernels_${isa} OBJECT
    cpp/heeler/herding/kernels.cpp cpp/heeler/learning/kernels.cpp cpp/heeler/planning/kernels.cpp
    cpp/heeler/planning/arm/kernels.cpp)
  target_compile_definitions(kernels_${isa} PRIVATE HEELER_ISA=${isa})
  target_compile_options(kernels_${isa} PRIVATE ${FLAGS_${isa}})
  target_link_libraries(_core PRIVATE kernels_${isa})
endforeach()

install(TARGETS _core DESTINATION heeler)
