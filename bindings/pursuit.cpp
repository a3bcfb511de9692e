#include <pybind11/stl.h>

#include <cstring>

#include "batch.hpp"
#include "gil.hpp"
#include "heeler/pursuit/simulator.hpp"
#include "heeler/pursuit/tracker.hpp"

namespace heeler::bindings {
namespace {

using namespace heeler::pursuit;
using namespace py::literals;

using Places = Array<std::int16_t>;
using Actions = Array<std::int64_t>;
using Keys = Array<std::uint64_t>;
using Steps = Array<std::uint32_t>;
using Rows = std::optional<InPlace>;
using ViewSizes = std::array<int, 5>;

Views views_of(const ViewSizes& sizes) {
  require(std::ranges::min(sizes) >= 1 && std::ranges::max(sizes) <= 2 * kMaxSide + 1, "bad view");
  return {sizes[0], sizes[1], sizes[2], sizes[3], sizes[4]};
}

// An array's rows, each of which is one `T`.
template <class T>
std::vector<T> rows_of(const Places& array) {
  require(array.ndim() > 0 && array.nbytes() == array.shape(0) * py::ssize_t{sizeof(T)},
          "bad places");
  const T* const first = reinterpret_cast<const T*>(array.data());
  return {first, first + array.shape(0)};
}

std::shared_ptr<City> make_city(const Array<std::uint8_t>& terrain) {
  require(terrain.ndim() == 2 && terrain.size() <= kMaxSide * kMaxSide, "bad terrain");
  return std::make_shared<City>(terrain.data(), int(terrain.shape(0)), int(terrain.shape(1)));
}

Array<bool> visible(const City& city, int role, std::int16_t row, std::int16_t column, int facing,
                    const ViewSizes& sizes) {
  const Place from = {row, column};
  require(role >= kScout && role <= kEvader && city.contains(from) && facing >= 1 && facing <= 4,
          "bad viewer");
  Array<bool> seen({city.rows(), city.columns()});
  bool* const cells = seen.mutable_data();
  std::fill_n(cells, city.size(), false);
  const Views views = views_of(sizes);
  const int reach = std::min(std::ranges::max(sizes), kMaxSide);
  for (int r = std::max(0, row - reach); r < std::min(city.rows(), row + reach); ++r) {
    for (int c = std::max(0, column - reach); c < std::min(city.columns(), column + reach); ++c) {
      const Place to = {std::int16_t(r), std::int16_t(c)};
      cells[city.index(to)] = sees(city, views, Role(role), from, facing, to);
    }
  }
  return seen;
}

std::shared_ptr<Model> make_model(
    const std::vector<std::tuple<std::shared_ptr<City>, Places, Places, int>>& arenas,
    const ViewSizes& views, int capture_range, bool terminate_on_win, float win_weight,
    float loss_weight, float draw_weight, float sight_weight, float progress_weight,
    float step_weight, int threads) {
  check_threads(threads);
  require(capture_range >= 0 && capture_range <= kMaxSide, "bad capture range");
  auto model = std::make_shared<Model>();
  model->rules = {views_of(views), capture_range, terminate_on_win, win_weight, loss_weight,
                  draw_weight,     sight_weight,  progress_weight,  step_weight};
  for (const auto& [city, crossings, posts, step_limit] : arenas) {
    require(city && step_limit >= 1 && step_limit <= int{kMaxSteps}, "bad arena");
    model->arenas.push_back(
        {city, rows_of<Crossing>(crossings), rows_of<Place>(posts), step_limit});
  }
  const WithoutGil released;
  prepare(*model, threads);
  return model;
}

py::ssize_t worlds_of(const Simulator& simulator) { return py::ssize_t(simulator.size()); }

Observations observations_in(Rows& team, Rows& evader, py::ssize_t worlds) {
  checked(team, "out", {worlds, kObservationWidth});
  checked(evader, "out", {worlds, kObservationWidth});
  return {team ? reinterpret_cast<TeamObservation*>(team->mutable_data()) : nullptr,
          evader ? reinterpret_cast<EvaderObservation*>(evader->mutable_data()) : nullptr};
}

std::pair<Array<bool>, Flags> new_flags(py::ssize_t worlds) {
  Array<bool> array({py::ssize_t{5}, worlds});
  bool* const to = array.mutable_data();
  return {array, {to, to + worlds, to + 2 * worlds, to + 3 * worlds, to + 4 * worlds}};
}

void reset(Simulator& simulator, const std::optional<Array<bool>>& chosen,
           const std::optional<Array<bool>>& seeded, const std::optional<Keys>& seeds,
           const std::optional<Places>& scout, const std::optional<Places>& interceptor,
           const std::optional<Places>& evader, const std::optional<Places>& goal) {
  const py::ssize_t worlds = worlds_of(simulator);
  const auto places = [&](const std::optional<Places>& given, const char* name) {
    return reinterpret_cast<const Place*>(checked(given, name, {worlds, 2}));
  };
  const ResetChoice choice = reset_choice(worlds, chosen, seeded, seeds);
  const Placement placement = {places(scout, "scout"), places(interceptor, "interceptor"),
                               places(evader, "evader"), places(goal, "goal")};
  const WithoutGil released;
  simulator.reset(choice, placement);
}

std::pair<Array<float>, Array<bool>> step(Simulator& simulator, const Actions& team,
                                          const std::optional<Actions>& evader, Rows team_out,
                                          Rows evader_out, Rows team_final, Rows evader_final) {
  const py::ssize_t worlds = worlds_of(simulator);
  const std::int64_t* const team_moves = checked(team, "the team's actions", {worlds, 2});
  const std::int64_t* const evader_moves = checked(evader, "the evader's actions", {worlds});
  Array<float> rewards({py::ssize_t{2}, worlds});
  const auto [array, flags] = new_flags(worlds);
  const StepOutput output = {observations_in(team_out, evader_out, worlds),
                             observations_in(team_final, evader_final, worlds),
                             rewards.mutable_data(), rewards.mutable_data() + worlds, flags};
  {
    const WithoutGil released;
    simulator.step(team_moves, evader_moves, output);
  }
  return {rewards, array};
}

Array<bool> observe(Simulator& simulator, Rows team_out, Rows evader_out) {
  const Observations observations = observations_in(team_out, evader_out, worlds_of(simulator));
  const auto [array, flags] = new_flags(worlds_of(simulator));
  {
    const WithoutGil released;
    simulator.observe(observations, flags);
  }
  return array;
}

Array<std::uint8_t> get_games(Simulator& simulator, const Array<std::int64_t>& worlds) {
  Array<std::uint8_t> bytes({worlds.size(), py::ssize_t{sizeof(Game)}});
  simulator.get_games({worlds.data(), std::size_t(worlds.size())},
                      reinterpret_cast<Game*>(bytes.mutable_data()));
  return bytes;
}

void set_games(Simulator& simulator, const Array<std::int64_t>& worlds,
               const Array<std::uint8_t>& bytes) {
  const std::uint8_t* const given = checked(bytes, "state", {worlds.size(), sizeof(Game)});
  std::vector<Game> games(worlds.size());
  std::copy_n(given, bytes.size(), reinterpret_cast<std::uint8_t*>(games.data()));
  simulator.set_games({worlds.data(), games.size()}, games.data());
}

std::pair<Keys, Steps> clocks(Simulator& simulator, bool team) {
  Keys keys(worlds_of(simulator));
  Steps steps(worlds_of(simulator));
  simulator.get_clocks(team ? kTeam : kEvading, keys.mutable_data(), steps.mutable_data());
  return {keys, steps};
}

template <class Observation>
const Observation* observations_of(const Array<float>& given, const Keys& keys,
                                   const Steps& steps) {
  checked(steps, "steps", {keys.size()});
  return reinterpret_cast<const Observation*>(
      checked(given, "observations", {keys.size(), kObservationWidth}));
}

Actions shortest_moves(const Array<float>& observations, const Keys& keys, const Steps& steps) {
  const auto* const seen = observations_of<EvaderObservation>(observations, keys, steps);
  Actions moves(keys.size());
  std::int64_t* const to = moves.mutable_data();
  for (py::ssize_t i = 0; i < keys.size(); ++i)
    to[i] = shortest_move(read_moves(seen[i].nearer), keys.data()[i], steps.data()[i]);
  return moves;
}

constexpr py::ssize_t kCloudWords = sizeof(Cloud) / sizeof(float);

Actions tracking_moves(const Model& model, const Array<float>& observations, const Keys& keys,
                       const Steps& steps, InPlace& memory, int threads) {
  check_threads(threads);
  const auto* const seen = observations_of<TeamObservation>(observations, keys, steps);
  const py::ssize_t count = keys.size();
  require(memory.ndim() == 2 && memory.shape(0) == count && memory.shape(1) >= kCloudWords,
          "the memory is too small");
  const py::ssize_t stride = memory.shape(1);
  checked(memory, "the memory", {count, stride});
  Actions moves({count, py::ssize_t{2}});
  float* const words = memory.mutable_data();
  std::int64_t* const to = moves.mutable_data();
  const std::uint64_t* const key = keys.data();
  const std::uint32_t* const step = steps.data();
  {
    const WithoutGil released;
    parallel_blocks(count, 8, 1000, threads, [&](std::size_t begin, std::size_t end, int) {
      for (std::size_t i = begin; i < end; ++i) {
        Cloud cloud = load<Cloud>(words + i * stride);
        track(model, seen[i], key[i], step[i], cloud, to + 2 * i);
        store(words + i * stride, cloud);
      }
    });
  }
  return moves;
}

}  // namespace

void bind_pursuit(py::module_& module) {
  module.attr("MAX_SIDE") = kMaxSide;
  module.attr("OBSERVATION_WIDTH") = kObservationWidth;
  module.attr("CLOUD_WORDS") = kCloudWords;
  module.def("moves", [] {
    std::vector<std::pair<int, int>> moves;
    for (int i = 0; i < kScoutMoves; ++i) moves.emplace_back(kOffsets[i].row, kOffsets[i].column);
    return moves;
  });

  py::class_<City, std::shared_ptr<City>>(module, "City")
      .def(py::init(&make_city), "terrain"_a)
      .def("regions",
           [](const City& city) {
             return Array<std::int32_t>({city.rows(), city.columns()}, city.regions().data());
           })
      .def("visible", visible, "role"_a, "row"_a, "column"_a, "facing"_a, "views"_a);

  py::class_<Model, std::shared_ptr<Model>>(module, "Model")
      .def(py::init(&make_model), py::kw_only(), "arenas"_a, "views"_a, "capture_range"_a,
           "terminate_on_win"_a, "win_weight"_a, "loss_weight"_a, "draw_weight"_a, "sight_weight"_a,
           "progress_weight"_a, "step_weight"_a, "threads"_a);

  py::class_<Simulator>(module, "Simulator")
      .def(py::init([](std::shared_ptr<Model> model, std::size_t worlds,
                       const std::string& autoreset, int threads, std::uint64_t seed) {
             check_threads(threads);
             require(worlds >= 1 && worlds <= INT32_MAX, "the number of worlds is out of range");
             return std::make_unique<Simulator>(model, worlds, autoreset_named(autoreset), threads,
                                                seed);
           }),
           "model"_a.none(false), "worlds"_a, "autoreset"_a, "threads"_a, "seed"_a)
      .def_property_readonly("ready", [](const Simulator& simulator) { return simulator.ready(); })
      .def("reset", reset, "chosen"_a, "seeded"_a, "seeds"_a, "scout"_a = py::none(),
           "interceptor"_a = py::none(), "evader"_a = py::none(), "goal"_a = py::none())
      .def("step", step, "team"_a, "evader"_a, "team_out"_a.noconvert(), "evader_out"_a.noconvert(),
           "team_final"_a.noconvert(), "evader_final"_a.noconvert(),
           "Returns each side's rewards; and terminated, truncated, captured, escaped and first.")
      .def(
          "arrive",
          [](Simulator& simulator, const Array<double>& places,
             const Array<std::uint8_t>& facings) {
            const py::ssize_t worlds = worlds_of(simulator);
            simulator.arrive(checked(places, "places", {worlds, 3, 2}),
                             checked(facings, "facings", {worlds, 2}));
          },
          "places"_a, "facings"_a)
      .def("observe", observe, "team_out"_a.noconvert(), "evader_out"_a.noconvert(),
           "Returns the flags, as step does.")
      .def("get_games", get_games, "worlds"_a)
      .def("set_games", set_games, "worlds"_a, "bytes"_a)
      .def("clocks", clocks, "team"_a, "Returns a side's random keys, and the steps played.");

  module.def("shortest_moves", shortest_moves, "observations"_a, "keys"_a, "steps"_a);
  module.def("tracking_moves", tracking_moves, "model"_a, "observations"_a, "keys"_a, "steps"_a,
             "memory"_a.noconvert(), "threads"_a);
}

}  // namespace heeler::bindings
