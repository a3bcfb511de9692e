#include <pybind11/stl.h>
#include <pybind11/typing.h>

#include <cmath>
#include <cstring>
#include <map>
#include <sstream>

#include "arrays.hpp"
#include "gil.hpp"
#include "heeler/planning/function_world.hpp"
#include "heeler/planning/grid_world.hpp"
#include "heeler/planning/pendulum.hpp"

namespace heeler::bindings {
namespace {

using namespace heeler::planning;
using namespace py::literals;

constexpr std::int64_t kMaxCells = std::int64_t{1} << 27;
constexpr py::ssize_t kMaxGoals = 1'000'000;
constexpr int kMaxNesting = 8;  // of plans within `is_valid`, each of which takes much of the stack

using Fields = py::typing::Tuple<py::object, py::ellipsis>;
using Numbers = py::array_t<double, py::array::c_style | py::array::forcecast | kAligned>;

template <class T>
Array<T> table(const T* values, py::ssize_t rows, py::ssize_t width) {
  Array<T> array({rows, width});
  std::copy_n(values, rows * width, array.mutable_data());
  return array;
}

template <class T>
Array<T> table(const std::vector<T>& values, py::ssize_t width) {
  return table(values.data(), values.size() / width, width);
}

// One state, or with `several` also a table of them.
States states_of(const py::handle& given, const std::string& name, int dims, bool several) {
  const auto is_float = [](py::handle item) { return PyFloat_Check(item.ptr()); };
  if (PyTuple_CheckExact(given.ptr()) && PyTuple_GET_SIZE(given.ptr()) == dims) {
    const auto items = py::reinterpret_borrow<py::tuple>(given);
    if (std::all_of(items.begin(), items.end(), is_float)) {  // NumPy would take much longer
      States state(dims);
      for (int i = 0; i < dims; ++i) state[i] = PyFloat_AS_DOUBLE(PyTuple_GET_ITEM(given.ptr(), i));
      return state;
    }
  }
  const Numbers array = Numbers::ensure(given);
  if (!array || !(array.ndim() == 1 || (several && array.ndim() == 2)) ||
      array.shape(array.ndim() - 1) != dims || array.size() == 0) {
    throw std::invalid_argument("the " + name + " must be " + std::to_string(dims) + " numbers" +
                                (several ? ", or rows of them" : "") + ", not " +
                                (array && array.ndim()
                                     ? "of shape " + shape_text(array.shape(), array.ndim())
                                     : py::repr(given).cast<std::string>().substr(0, 60)));
  }
  require(array.size() / dims <= kMaxGoals, "there are more goals than the limit of 1,000,000");
  return {array.data(), array.data() + array.size()};
}

void check_states(const World& world, const States& states, const char* name) {
  const std::size_t dims = world.dims();
  for (std::size_t i = 0; i < states.size(); i += dims) {
    const double* state = &states[i];
    const bool finite = std::all_of(state, state + dims, [](double x) { return std::isfinite(x); });
    const std::string fault = finite ? world.fault(state) : "has a NaN or an infinity";
    if (fault.empty()) continue;
    std::ostringstream text;
    text.precision(12);
    states.size() == dims ? text << "the " << name : text << name << " " << i / dims;
    for (std::size_t k = 0; k < dims; ++k) text << (k ? ", " : " (") << state[k];
    text << ") " << fault;
    throw std::invalid_argument(text.str());
  }
}

Query query_of(const World& world, py::handle start, py::handle goal, std::uint64_t seed) {
  return {states_of(start, "start", world.dims(), false),
          states_of(goal, "goal", world.dims(), true), seed};
}

void check_query(const World& world, const Query& query) {
  check_states(world, query.start, "start");
  check_states(world, query.goals, "goal");
}

// For `result_of` in results.py.
Fields fields_of(const World& world, const Options& options, const Result& result) {
  py::object trees = py::none(), trace = py::none();
  if (options.keep_trees) {
    py::list list;
    for (const KeptTree& tree : result.trees) {
      list.append(py::make_tuple(table(tree.states, world.width()), table(tree.parents, 1)));
    }
    trees = list;
  }
  if (options.keep_trace) {
    const auto& decisions = result.trace.decisions;
    const Array<float> numbers({decisions.size(), sizeof(Trace::Decision) / sizeof(float)},
                               reinterpret_cast<const float*>(decisions.data()));
    trace = py::make_tuple(numbers, table(result.trace.inputs, world.features().size()),
                           table(result.trace.targets, world.dims()));
  }
  return py::make_tuple(static_cast<int>(result.outcome), table(result.path, world.width()),
                        result.goal, result.samples, result.rejected, result.nodes,
                        result.edge_checks, result.colliding_edges, result.seconds, trees, trace);
}

Fields plan(const World& world, const py::object& start, const py::object& goal,
            const Options& options, std::uint64_t seed) {
  const Query query = query_of(world, start, goal, seed);
  Result result;
  interruptibly(1, 1, [&](std::size_t) {
    check_query(world, query);
    result = world.plan(query, options);
  });
  return fields_of(world, options, result);
}

py::typing::List<Fields> plan_many(const std::vector<std::shared_ptr<World>>& worlds,
                                   const std::vector<py::object>& starts,
                                   const std::vector<py::object>& goals,
                                   const std::vector<std::shared_ptr<Options>>& options,
                                   std::uint64_t seed, int threads) {
  const std::size_t count = worlds.size();
  require(starts.size() == count && goals.size() == count && options.size() == count,
          "each problem needs a world, a start, a goal and options");
  require(threads >= 1 && threads <= kMaxThreads, "the number of threads is out of range");
  std::vector<Query> queries;
  for (std::size_t i = 0; i < count; ++i) {
    require(worlds[i] && options[i], "a world or its options are missing");
    // Only the caller's thread can take the GIL back.
    if (dynamic_cast<const FunctionWorld*>(worlds[i].get())) threads = 1;
    try {
      queries.push_back(query_of(*worlds[i], starts[i], goals[i], seed + i));
      WithoutGil released;
      check_query(*worlds[i], queries.back());
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument("problem " + std::to_string(i) + ": " + error.what());
    }
  }
  std::vector<Result> results(count);
  interruptibly(count, threads,
                [&](std::size_t i) { results[i] = worlds[i]->plan(queries[i], *options[i]); });
  py::list list;
  for (std::size_t i = 0; i < count; ++i) {
    list.append(fields_of(*worlds[i], *options[i], std::exchange(results[i], {})));
  }
  return list;
}

Options make_options(const std::string& planner, const std::string& sampler, double threshold,
                     const std::vector<int>& widths, const Array<float>& weights,
                     std::int64_t onset, double step, bool shorten, double time_limit,
                     std::int64_t max_samples, std::int64_t max_nodes, std::int64_t refine,
                     bool keep_trees, bool keep_trace) {
  using Kind = Sampler::Kind;
  static const std::map<std::string, Planner> planners = {{"rrt", Planner::rrt},
                                                          {"rrt_connect", Planner::rrt_connect},
                                                          {"est", Planner::est},
                                                          {"rrt_star", Planner::rrt_star},
                                                          {"grid_search", Planner::grid_search}};
  static const std::map<std::string, Kind> kinds = {{"uniform", Kind::uniform},
                                                    {"dynamic_domain", Kind::dynamic_domain},
                                                    {"ball_tree", Kind::ball_tree},
                                                    {"network", Kind::network}};
  py::ssize_t count = 0;
  for (std::size_t i = 0; i < widths.size(); ++i) {
    require(widths[i] >= 1 && widths[i] <= kMaxWidth, "a layer's width is out of range");
    if (i) count += widths[i] * (widths[i - 1] + 1);
  }
  const Kind kind = kinds.at(sampler);
  require(kind != Kind::network || (widths.size() >= 2 && widths.back() == 1),
          "a network must have one output");
  require(step >= 0 && max_nodes < 1 << 30, "the step or the limit on nodes is out of range");
  const float* first = checked(weights, "weights", {count});
  return {planners.at(planner),
          {kind, threshold, widths, {first, first + count}, onset},
          step,
          shorten,
          time_limit,
          max_samples,
          max_nodes,
          refine,
          keep_trees,
          keep_trace};
}

std::unique_ptr<GridWorld> make_grid(const Array<bool>& blocked, double radius, double resolution,
                                     double x, double y, double yaw) {
  require(blocked.ndim() == 2 && blocked.size() > 0 && blocked.size() <= kMaxCells &&
              std::max(blocked.shape(0), blocked.shape(1)) <= kMaxSide,
          "the map's shape is out of range");
  require(resolution > 0 && radius >= 0 && radius / resolution <= kMaxSide &&
              std::isfinite(resolution + x + y + yaw),
          "the radius, resolution or origin is out of range");
  const Frame frame = {resolution, x, y, std::cos(yaw), std::sin(yaw)};
  std::unique_ptr<GridWorld> world;
  interruptibly(1, 1, [&](std::size_t) {
    world = std::make_unique<GridWorld>(blocked.data(), blocked.shape(0), blocked.shape(1), radius,
                                        frame);
  });
  return world;
}

// An array of `measure(i)`, worked out without the GIL.
template <class T, class Measure>
Array<T> measured(py::ssize_t count, const Measure& measure) {
  Array<T> values(count);
  T* out = values.mutable_data();
  {
    const WithoutGil released;
    parallel_blocks(count, 1, 10, 1, [&](std::size_t begin, std::size_t end, int) {
      for (std::size_t i = begin; i < end; ++i) out[i] = measure(i);
    });
  }
  return values;
}

// Binds `world.test(a, b)` for each pair of rows of two tables of points.
template <auto test>
Array<bool> each_pair(const GridWorld& world, const Array<double>& a, const Array<double>& b) {
  const py::ssize_t count = a.size() / 2;
  const double *first = checked(a, "points", {count, 2}), *second = checked(b, "ends", {count, 2});
  return measured<bool>(
      count, [&](std::size_t i) { return (world.*test)(first + 2 * i, second + 2 * i); });
}

Array<double> wall_distances(const GridWorld& world, const Array<double>& points) {
  const py::ssize_t count = points.size() / 2;
  const double* first = checked(points, "points", {count, 2});
  return measured<double>(count, [&](std::size_t i) { return world.wall_distance(first + 2 * i); });
}

Array<double> from_cells(const GridWorld& world, const Array<double>& points) {
  const py::ssize_t count = points.size() / 2;
  Array<double> states({count, py::ssize_t{2}}, checked(points, "points", {count, 2}));
  for (py::ssize_t i = 0; i < count; ++i) world.frame().from_cells(states.mutable_data() + 2 * i);
  return states;
}

Array<float> distance_field(const GridWorld& world) {
  const Occupancy& occupancy = world.occupancy();
  Array<float> field({occupancy.rows(), occupancy.columns()});
  float* out = field.mutable_data();
  interruptibly(1, 1, [&](std::size_t) {
    occupancy.each_distance_row(2, [&](int, std::span<const double> squares) {
      for (std::size_t x = 1; x < squares.size(); x += 2) {
        *out++ = static_cast<float>(std::sqrt(squares[x]) * world.unit());
      }
    });
  });
  return field;
}

// Held during a call of a user's function, which may itself plan.
class Nesting {
 public:
  Nesting() {
    require(depth_ < kMaxNesting, "plans that is_valid starts are nested over the limit of 8 deep");
    ++depth_;
  }
  ~Nesting() { --depth_; }

 private:
  static inline thread_local int depth_ = 0;
};

std::unique_ptr<FunctionWorld> make_function_world(const States& low, const States& high,
                                                   double resolution, const py::object& is_valid) {
  const py::ssize_t dims = low.size();
  require(dims >= 1 && dims <= kMaxDims && high.size() == low.size(), "the bounds do not match");
  double widest = 0;
  for (py::ssize_t i = 0; i < dims; ++i) {
    require(low[i] <= high[i] && (high[i] - low[i]) / resolution <= 1e7 && resolution > 0,
            "the bounds or the resolution are out of range");
    widest = std::max(widest, high[i] - low[i]);
  }
  require(widest >= 1e-14 && widest <= 1e14, "the size of the box is out of range");
  const auto ask = [is_valid, dims](const double* states, std::size_t count, char* valid) {
    const Nesting nesting;
    WithGil held;
    const py::ssize_t rows = count;
    const Array<bool> answer = is_valid(table(states, rows, dims));
    std::memcpy(valid, checked(answer, "the answer", {rows}), count);
  };
  return std::make_unique<FunctionWorld>(low, high, resolution, ask);
}

}  // namespace

void bind_planning(py::module_& module) {
  module.attr("MAX_CELLS") = kMaxCells;
  module.attr("MAX_SIDE") = kMaxSide;
  module.attr("MAX_DIMS") = kMaxDims;
  module.attr("MAX_WIDTH") = kMaxWidth;
  module.attr("LEAST_CHANCE") = kLeastChance;

  py::class_<Options, std::shared_ptr<Options>>(module, "Options")
      .def(py::init(&make_options), "planner"_a, "sampler"_a, "threshold"_a, "widths"_a,
           "weights"_a, "onset"_a, "step"_a, "shorten"_a, "time_limit"_a, "max_samples"_a,
           "max_nodes"_a, "refine"_a, "keep_trees"_a, "keep_trace"_a);
  // A method that is bound directly, and has no named argument, would take None for `self`.
  py::class_<World, std::shared_ptr<World>>(module, "World")
      .def("features", [](const World& world) { return world.features(); })
      .def("default_step", [](const World& world) { return world.default_step(); });
  py::class_<GridWorld, World, std::shared_ptr<GridWorld>>(module, "GridWorld")
      .def(py::init(&make_grid), "blocked"_a, "radius"_a, "resolution"_a, "x"_a, "y"_a, "yaw"_a)
      .def("wall_distances", wall_distances, "points"_a)
      .def("edges_are_free", each_pair<&GridWorld::is_free>, "starts"_a, "ends"_a)
      .def("connects", each_pair<&GridWorld::connects>, "starts"_a, "ends"_a)
      .def("from_cells", from_cells, "points"_a)
      .def("distance_field", distance_field);
  py::class_<Pendulum, World, std::shared_ptr<Pendulum>>(module, "Pendulum")
      .def(py::init<double, double, double, double, double, double, double>(), "mass"_a, "length"_a,
           "damping"_a, "gravity"_a, "max_torque"_a, "max_speed"_a, "tolerance"_a);
  py::class_<FunctionWorld, World, std::shared_ptr<FunctionWorld>>(module, "FunctionWorld")
      .def(py::init(&make_function_world), "low"_a, "high"_a, "resolution"_a, "is_valid"_a);

  module.def("plan", plan, "world"_a, "start"_a, "goal"_a, "options"_a, "seed"_a);
  module.def("plan_many", plan_many, "worlds"_a, "starts"_a, "goals"_a, "options"_a, "seed"_a,
             "threads"_a);
}

}  // namespace heeler::bindings
