#include <pybind11/stl.h>

#include <bit>
#include <map>

#include "arrays.hpp"
#include "gil.hpp"
#include "heeler/planning/arm/cover.hpp"
#include "heeler/planning/arm/inverse.hpp"

namespace heeler::bindings {
namespace {

using namespace heeler::planning;
using namespace heeler::planning::arm;
using namespace py::literals;

constexpr py::ssize_t kMaxLinks = 4096, kMaxThings = 100'000, kMaxItems = 20'000'000;
constexpr double kMaxMetres = 1e7;

const double* sound(const Array<double>& array, const char* name, Shape shape, double limit) {
  const double* values = checked(array, name, shape);
  if (!std::all_of(values, values + array.size(), [=](double x) { return std::abs(x) <= limit; })) {
    throw std::invalid_argument(std::string(name) + " must be finite, and within " +
                                std::to_string(static_cast<int>(limit)) + " of zero");
  }
  return values;
}

Pose pose_of(const Array<double>& matrix) {
  return Pose::of(sound(matrix, "a pose", {4, 4}, kMaxMetres));
}

std::vector<std::uint8_t> flags_of(const Array<bool>& flags, py::ssize_t rows,
                                   py::ssize_t columns) {
  const std::uint8_t* first = as_bytes(checked(flags, "flags", {rows, columns}));
  return {first, first + flags.size()};
}

std::vector<Corners> triangles_of(const Array<double>& triangles) {
  const py::ssize_t count = triangles.size() / 9;
  require(count >= 1 && count <= kMaxItems, "a mesh may have 1 to 20,000,000 triangles");
  const double* p = sound(triangles, "a mesh's vertices", {count, 3, 3}, kMaxMetres);
  std::vector<Corners> corners(count);
  for (Corners& each : corners)
    each = {Point3::of(p), Point3::of(p + 3), Point3::of(p + 6)}, p += 9;
  return corners;
}

std::vector<Sphere> spheres_of(const Array<double>& rows) {
  const py::ssize_t count = rows.size() / 4;
  const double* row = sound(rows, "spheres", {count, 4}, kMaxMetres);
  std::vector<Sphere> spheres(count);
  for (Sphere& sphere : spheres) sphere = {Point3::of(row), std::max(row[3], 0.0)}, row += 4;
  return spheres;
}

template <class... Arguments>
std::shared_ptr<arm::Shape> make_shape(const Arguments&... arguments) {
  std::shared_ptr<arm::Shape> shape;
  interruptibly(1, 1, [&](std::size_t) { shape = std::make_shared<arm::Shape>(arguments...); });
  return shape;
}

std::shared_ptr<arm::Shape> make_primitive(bool round, const Array<double>& half) {
  return std::make_shared<arm::Shape>(round ? Obstacle::Form::cylinder : Obstacle::Form::box,
                                      Point3::of(sound(half, "a size", {3}, kMaxMetres)));
}

std::shared_ptr<arm::Shape> make_cloud(const Array<double>& points) {
  const py::ssize_t count = points.size() / 3;
  require(count <= kMaxItems, "a cloud may have 20,000,000 points at most");
  const double* first = sound(points, "a cloud's points", {count, 3}, kMaxMetres);
  std::vector<Point3> copy(count);
  for (py::ssize_t i = 0; i < count; ++i) copy[i] = Point3::of(first + 3 * i);
  return make_shape(copy);
}

Link make_link(std::string name, int parent, const Array<double>& origin, const Array<double>& axis,
               bool slides, int dim, double gear, double offset, double padding,
               const Array<double>& spheres) {
  const Point3 unit = Point3::of(sound(axis, "an axis", {3}, 1.001));
  require(std::abs(unit.length() - 1) < 1e-9 && std::abs(gear) + std::abs(offset) <= kMaxValue &&
              padding >= 0 && padding <= kMaxMetres,
          "a joint's axis, multiplier or value, or a link's padding is out of range");
  return {std::move(name), parent,  pose_of(origin),    unit, slides, dim, gear,
          offset,          padding, spheres_of(spheres)};
}

std::shared_ptr<Arm> make_arm(const std::vector<std::tuple<std::string, double, double>>& joints,
                              std::vector<Link> links, const Array<bool>& pairs) {
  const py::ssize_t dims = joints.size(), count = links.size();
  require(dims >= 1 && dims <= kMaxDims && count >= 1 && count <= kMaxLinks,
          "the number of joints or links is out of range");
  std::vector<Dimension> dimensions;
  for (const auto& [name, low, high] : joints) {
    const bool endless = low == -HUGE_VAL && high == HUGE_VAL;
    require(endless || (-kMaxValue <= low && low <= high && high <= kMaxValue),
            "a joint's limits are out of range");
    dimensions.push_back({name, low, high});
  }
  for (py::ssize_t i = 1; i < count; ++i) {
    const Link& link = links[i];
    require(link.parent >= 0 && link.parent < i && link.dim < dims,
            "a link's joint is out of range");
    require(link.dim < 0 || std::isfinite(dimensions[link.dim].low) ||
                (!link.slides && link.gear == std::round(link.gear)),
            "a joint that mimics an endless one must make whole turns");
  }
  std::vector<std::uint8_t> flags = flags_of(pairs, count, count);
  std::shared_ptr<Arm> arm;
  interruptibly(1, 1, [&](std::size_t) {
    arm = std::make_shared<Arm>(std::move(dimensions), std::move(links), std::move(flags));
  });
  return arm;
}

std::unique_ptr<ArmWorld> make_world(std::shared_ptr<Arm> arm,
                                     const std::vector<std::string>& names,
                                     const std::vector<std::shared_ptr<arm::Shape>>& shapes,
                                     const Array<double>& poses, const Array<double>& radii,
                                     const Array<bool>& forbidden, int hand) {
  const py::ssize_t count = names.size();
  require(count <= kMaxThings, "a scene may have 100,000 shapes at most");
  require(arm && std::ssize(shapes) == count && hand >= 0 && hand < arm->view().links,
          "the arm, its hand or a shape is missing");
  const double* pose = sound(poses, "poses", {count, 4, 4}, 4 * kMaxMetres);
  const double* radius = sound(radii, "radii", {count}, kMaxMetres);
  std::vector<Thing> things;
  for (py::ssize_t i = 0; i < count; ++i) {
    require(shapes[i] && radius[i] >= 0, "a shape is missing, or its radius is negative");
    things.push_back({names[i], shapes[i], Pose::of(pose + 16 * i), radius[i]});
  }
  std::vector<std::uint8_t> flags = flags_of(forbidden, count, arm->view().links);
  return std::make_unique<ArmWorld>(std::move(arm), std::move(things), std::move(flags), hand);
}

const double* states_in(const ArmWorld& world, const Array<double>& states) {
  return sound(states, "joints' values", {states.size() / world.dims(), world.dims()}, kMaxValue);
}

// Calls `work(checker, first, count)` on each batch of this many states, without the GIL.
template <class Work>
void in_batches(const ArmWorld& world, std::size_t count, int threads, const Work& work) {
  constexpr std::size_t kAtOnce = 16 * kBatch;
  require(threads >= 1 && threads <= kMaxThreads, "the number of threads is out of range");
  interruptibly((count + kAtOnce - 1) / kAtOnce, threads, [&](std::size_t block) {
    const Workspace checker = world.workspace();
    const std::size_t end = std::min(count, (block + 1) * kAtOnce);
    for (std::size_t first = block * kAtOnce; first < end; first += kBatch) {
      work(checker, first, static_cast<int>(std::min<std::size_t>(kBatch, end - first)));
    }
  });
}

// With `ends`, whether the whole way to each is.
Array<bool> are_valid(const ArmWorld& world, const Array<double>& states,
                      const std::optional<Array<double>>& ends, int threads) {
  const double *from = states_in(world, states), *to = ends ? states_in(world, *ends) : nullptr;
  require(!ends || ends->size() == states.size(), "each start needs an end");
  const std::size_t dims = world.dims();
  Array<bool> answers(states.shape(0));
  bool* out = answers.mutable_data();
  in_batches(world, answers.size(), threads,
             [&](const Checker& checker, std::size_t first, int count) {
               const unsigned valid = world.valid(checker, from + first * dims, count);
               for (std::size_t i = first; i < first + count; ++i) {
                 out[i] = valid >> (i - first) & 1 &&
                          (!to || world.connects(checker, from + i * dims, to + i * dims));
               }
             });
  return answers;
}

Array<double> place(const ArmWorld& world, const Array<double>& states,
                    const std::vector<int>& links, int threads) {
  const double* from = states_in(world, states);
  std::vector<Tool> tools;
  for (const int link : links) tools.push_back(world.arm().tools().at(link));
  Array<double> matrices(std::vector<py::ssize_t>{states.shape(0), std::ssize(tools), 4, 4});
  double* out = matrices.mutable_data();
  in_batches(world, states.shape(0), threads,
             [&](const Checker& checker, std::size_t first, int count) {
               world.place(checker, from + first * world.dims(), count, tools,
                           out + first * tools.size() * 16);
             });
  return matrices;
}

// In how many of the states each link touches each other link, or after the links each shape.
std::map<std::pair<int, int>, std::int64_t> count_contacts(const ArmWorld& world,
                                                           const Array<double>& states) {
  const double* from = states_in(world, states);
  std::map<std::pair<int, int>, std::int64_t> counts;
  in_batches(world, states.shape(0), 1, [&](const Checker& checker, std::size_t first, int count) {
    std::map<std::pair<int, int>, unsigned> lanes;
    for (const auto& contact : world.contacts(checker, from + first * world.dims(), count)) {
      lanes[{contact.link, contact.other}] |= contact.lanes;
    }
    for (const auto& [pair, bits] : lanes) counts[pair] += std::popcount(bits);
  });
  return counts;
}

// A link's index, and a 4 x 4 pose in that link's frame.
using LinkFrame = std::pair<int, Array<double>>;

Tool convert_link_frame(const ArmWorld& world, const LinkFrame& frame) {
  return make_link_frame(world.arm(), frame.first, pose_of(frame.second));
}

// The position's frame, a box's half extents, the radius around the box, whether that radius makes
// a cylinder, the orientation's frame, and the angle tolerances about its axes.
using RegionFields = std::tuple<LinkFrame, Array<double>, double, bool, LinkFrame, Array<double>>;

GoalRegion convert_region(const ArmWorld& world, const RegionFields& fields) {
  const auto& [position_frame, half_extents, radius, is_cylinder, orientation_frame, angles] =
      fields;
  require(radius >= 0 && radius <= kMaxMetres, "a goal region's radius must be in [0, 1e7]");
  GoalRegion region = {
      convert_link_frame(world, position_frame),    {}, static_cast<float>(radius), is_cylinder,
      convert_link_frame(world, orientation_frame), {}};
  Point3::of(sound(half_extents, "half extents", {3}, kMaxMetres)).to(region.half_extents);
  const double* tolerances = sound(angles, "angle tolerances", {3}, kMaxValue);
  for (int axis = 0; axis < 3; ++axis) {
    const double angle = std::clamp(tolerances[axis], 0.0, Arm::kTurn / 2);
    region.rotation_bounds[axis] = static_cast<float>(2 * std::sin(angle / 2));
  }
  return region;
}

std::pair<Array<double>, std::string> reach(const ArmWorld& world, const LinkFrame& tool,
                                            const Array<double>& pose, bool oriented,
                                            double distance, double angle,
                                            const Array<double>& near, int count,
                                            std::uint64_t seed,
                                            const std::optional<RegionFields>& region) {
  require(count >= 1 && count <= 10'000, "count must be in [1, 10000]");
  const double* first = sound(near, "joints' values", {world.dims()}, kMaxValue);
  const States state(first, first + world.dims());
  Wish wish = {convert_link_frame(world, tool), pose_of(pose), oriented, distance, angle, {}};
  if (region) wish.region = convert_region(world, *region);
  Solutions found;
  interruptibly(1, 1,
                [&](std::size_t) { found = inverse_kinematics(world, wish, state, count, seed); });
  const py::ssize_t dims = world.dims();
  return {Array<double>({std::ssize(found.states) / dims, dims}, found.states.data()), found.fault};
}

std::pair<Array<double>, double> cover_mesh(const Array<double>& triangles, double tolerance,
                                            const Array<double>& given) {
  require(tolerance >= 1e-9 && tolerance <= kMaxMetres, "the tolerance is out of range");
  const std::vector<Corners> corners = triangles_of(triangles);
  const std::vector<Sphere> spheres = spheres_of(given);
  Cover found;
  interruptibly(1, 1, [&](std::size_t) { found = cover(corners, tolerance, spheres); });
  Array<double> rows({std::ssize(found.spheres), py::ssize_t{4}});
  double* out = rows.mutable_data();
  for (const auto& [centre, radius] : found.spheres)
    std::copy_n(centre.v, 3, out), out[3] = radius, out += 4;
  return {rows, found.excess};
}

}  // namespace

void bind_arm(py::module_& module) {
  module.attr("MAX_LINKS") = kMaxLinks;
  module.attr("MAX_ITEMS") = kMaxItems;
  module.attr("MAX_METRES") = kMaxMetres;

  py::class_<arm::Shape, std::shared_ptr<arm::Shape>>(module, "Shape")
      .def_static("primitive", make_primitive, "round"_a, "half"_a)
      .def_static("cloud", make_cloud, "points"_a)
      .def_static(
          "mesh",
          [](const Array<double>& triangles, bool solid) {
            return make_shape(triangles_of(triangles), solid);
          },
          "triangles"_a, "solid"_a);
  py::class_<Link>(module, "Link")
      .def(py::init(&make_link), "name"_a, "parent"_a, "origin"_a, "axis"_a, "slides"_a, "dim"_a,
           "gear"_a, "offset"_a, "padding"_a, "spheres"_a);
  py::class_<Arm, std::shared_ptr<Arm>>(module, "Arm")
      .def(py::init(&make_arm), "joints"_a, "links"_a, "checked"_a);
  py::class_<ArmWorld, World, std::shared_ptr<ArmWorld>>(module, "ArmWorld")
      .def(py::init(&make_world), "arm"_a, "names"_a, "shapes"_a, "poses"_a, "radii"_a,
           "forbidden"_a, "hand"_a)
      .def("are_valid", are_valid, "states"_a, "ends"_a, "threads"_a)
      .def("place", place, "states"_a, "links"_a, "threads"_a)
      .def("count_contacts", count_contacts, "states"_a)
      .def("reach", reach, "tool"_a, "pose"_a, "oriented"_a, "distance"_a, "angle"_a, "near"_a,
           "count"_a, "seed"_a, "region"_a = py::none());
  module.def("cover", cover_mesh, "triangles"_a, "tolerance"_a, "given"_a);
}

}  // namespace heeler::bindings
