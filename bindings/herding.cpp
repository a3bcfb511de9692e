#include <pybind11/stl.h>

#include <algorithm>
#include <map>

#include "arrays.hpp"
#include "batch.hpp"
#include "gil.hpp"
#include "heeler/core/thread_pool.hpp"
#include "heeler/herding/senses.hpp"
#include "heeler/herding/shepherds.hpp"
#include "heeler/herding/simulator.hpp"

namespace heeler::bindings {
namespace {

using namespace heeler::herding;
using namespace py::literals;

constexpr int kMaxSheep = 10'000'000;
constexpr int kMaxDogs = 1'000;
constexpr int kMaxPixels = 1'024;

using Corners = std::array<float, 4>;
using Bounds = std::pair<std::vector<float>, std::vector<float>>;
using Flags = Array<bool>;

Box box_of(const Corners& corners) { return {corners[0], corners[1], corners[2], corners[3]}; }

void check_counts(py::ssize_t num_sheep, py::ssize_t num_dogs, int threads) {
  require(num_sheep >= 1 && num_sheep <= kMaxSheep, "the number of sheep is out of range");
  require(num_dogs >= 1 && num_dogs <= kMaxDogs, "the number of dogs is out of range");
  check_threads(threads);
}

std::unique_ptr<Simulator> make_simulator(
    std::size_t worlds, int num_sheep, int num_dogs, const std::map<std::string, Bounds>& numbers,
    const std::vector<Corners>& walls, const std::vector<std::array<float, 3>>& discs,
    const std::optional<Corners>& fence, const Corners& sheep_area, const Corners& goal_area,
    const std::optional<Corners>& dog_area, bool win_by_centre, bool terminate_on_win,
    std::uint32_t step_limit, float progress_weight, float win_weight, float step_weight,
    const std::string& autoreset, int threads, std::uint64_t seed) {
  check_counts(num_sheep, num_dogs, threads);
  require(worlds >= 1 && worlds <= INT32_MAX, "the number of worlds is out of range");

  Model model = {};
  model.num_sheep = num_sheep;
  model.num_dogs = num_dogs;
  model.fence =
      box_of(fence.value_or(Corners{-kFieldLimit, -kFieldLimit, kFieldLimit, kFieldLimit}));
  model.win_by_centre = win_by_centre;
  model.terminate_on_win = terminate_on_win;
  model.step_limit = step_limit;
  model.progress_weight = progress_weight;
  model.win_weight = win_weight;
  model.step_weight = step_weight;

  std::vector<Obstacle> obstacles;
  for (const auto& [ax, ay, bx, by] : walls) obstacles.push_back(make_obstacle(ax, ay, bx, by, 0));
  for (const auto& [x, y, radius] : discs) obstacles.push_back(make_obstacle(x, y, x, y, radius));

  Starts starts = {{}, box_of(sheep_area), box_of(goal_area), std::nullopt};
  if (dog_area) starts.dog_area = box_of(*dog_area);
  for (int i = 0; i < kNumberCount; ++i) {
    const auto& [low, high] = numbers.at(kNumberNames[i]);
    require(low.size() == high.size() && (low.size() == 1 || low.size() == worlds),
            "a number needs one pair of bounds, or one for each world");
    starts.numbers[i] = {low, high};
  }
  return std::make_unique<Simulator>(model, std::move(obstacles), std::move(starts), worlds,
                                     autoreset_named(autoreset), threads, seed);
}

py::ssize_t worlds_of(const Simulator& simulator) { return py::ssize_t(simulator.size()); }
py::ssize_t width_of(const Simulator& simulator) { return simulator.model().record.headings; }

Flags no_flags(py::ssize_t count) {
  Flags flags(count);
  std::fill_n(flags.mutable_data(), count, false);
  return flags;
}

void reset(Simulator& simulator, const std::optional<Flags>& chosen,
           const std::optional<Flags>& seeded, const std::optional<Array<std::uint64_t>>& seeds,
           const std::optional<Array<float>>& dogs, const std::optional<Array<float>>& sheep,
           const std::optional<Array<float>>& goal) {
  const py::ssize_t worlds = worlds_of(simulator);
  const Model& model = simulator.model();
  const ResetChoice choice = reset_choice(worlds, chosen, seeded, seeds);
  const Placement placement = {checked(dogs, "dogs", {worlds, model.num_dogs, 2}),
                               checked(sheep, "sheep", {worlds, model.num_sheep, 2}),
                               checked(goal, "goal", {worlds, 2})};
  const WithoutGil released;
  simulator.reset(choice, placement);
}

std::tuple<InPlace, Array<float>, Flags, Flags, Flags, Flags> step(
    Simulator& simulator, const Array<float>& actions, std::optional<InPlace> out,
    std::optional<InPlace> final_out) {
  const py::ssize_t worlds = worlds_of(simulator), width = width_of(simulator);
  const float* input = checked(actions, "actions", {worlds, 2 * simulator.model().num_dogs});
  checked(out, "out", {worlds, width});
  checked(final_out, "final_out", {worlds, width});
  require(final_out || simulator.autoreset() != Autoreset::same_step, "same_step needs final_out");

  InPlace observations = out ? *out : InPlace({worlds, width});
  Array<float> rewards(worlds);
  Flags terminated = no_flags(worlds), truncated = no_flags(worlds);
  Flags won = no_flags(worlds), first = no_flags(worlds);
  const StepOutput output = {observations.mutable_data(),
                             rewards.mutable_data(),
                             terminated.mutable_data(),
                             truncated.mutable_data(),
                             won.mutable_data(),
                             first.mutable_data(),
                             final_out ? final_out->mutable_data() : nullptr};
  {
    const WithoutGil released;
    simulator.step(input, output);
  }
  return {observations, rewards, terminated, truncated, won, first};
}

std::tuple<Array<float>, Flags, Flags> observe(Simulator& simulator) {
  const py::ssize_t worlds = worlds_of(simulator);
  Array<float> observations({worlds, width_of(simulator)});
  Flags won(worlds), first(worlds);
  {
    const WithoutGil released;
    simulator.observe(observations.mutable_data(), first.mutable_data(), won.mutable_data());
  }
  return {observations, won, first};
}

Array<float> get_records(Simulator& simulator, const Array<std::int64_t>& worlds) {
  Array<float> records({worlds.size(), py::ssize_t{simulator.model().record.size}});
  simulator.get_records({worlds.data(), std::size_t(worlds.size())}, records.mutable_data());
  return records;
}

void set_records(Simulator& simulator, const Array<std::int64_t>& worlds,
                 const Array<float>& records) {
  simulator.set_records({worlds.data(), std::size_t(worlds.size())},
                        checked(records, "state", {worlds.size(), simulator.model().record.size}));
}

Observations observations_of(const Array<float>& rows, int num_dogs, int threads) {
  require(rows.ndim() == 2, "observations must have two axes");
  const py::ssize_t worlds = rows.shape(0), num_sheep = rows.shape(1) / 2 - num_dogs - 1;
  check_counts(num_sheep, num_dogs, threads);
  return {static_cast<std::size_t>(worlds), num_dogs, static_cast<int>(num_sheep),
          checked(rows, "observations", {worlds, 2 * (num_dogs + num_sheep + 1)})};
}

Array<float> steer(const Array<float>& observations, const Array<std::uint64_t>& keys,
                   const Array<std::uint32_t>& ages, int num_dogs, bool expert, float noise,
                   float alarm_radius, float repulsion_radius, float dog_speed, int threads) {
  const Observations seen = observations_of(observations, num_dogs, threads);
  const py::ssize_t worlds = observations.shape(0);
  Array<float> actions({worlds, py::ssize_t{2} * num_dogs});
  const ShepherdBatch batch = {seen, checked(keys, "keys", {worlds}),
                               checked(ages, "ages", {worlds}), actions.mutable_data()};
  {
    const WithoutGil released;
    run_shepherd({expert, noise, alarm_radius, repulsion_radius, dog_speed, 0}, batch, threads);
  }
  return actions;
}

Array<float> survey(const Array<float>& observations, int num_dogs, int mates_seen, int threads) {
  const Observations seen = observations_of(observations, num_dogs, threads);
  Array<float> features({observations.shape(0), py::ssize_t{num_dogs}, py::ssize_t{kSurveySize}});
  {
    const WithoutGil released;
    survey_flocks(seen, mates_seen, features.mutable_data(), threads);
  }
  return features;
}

Array<std::uint8_t> images(const Array<float>& observations, int num_dogs,
                           const Array<std::uint8_t>& background, float corner, float side,
                           float goal_radius, int threads) {
  const Observations seen = observations_of(observations, num_dogs, threads);
  const py::ssize_t pixels = background.ndim() ? background.shape(0) : 0;
  require(pixels >= 1 && pixels <= kMaxPixels, "the number of pixels is out of range");
  require(side > 0 && goal_radius >= 0 &&
              std::isfinite(corner + side + kMaxPixels * (1 + goal_radius) / side),
          "the view is out of range");
  const Camera camera = {static_cast<int>(pixels),
                         corner,
                         corner,
                         side,
                         goal_radius,
                         checked(background, "background", {pixels, pixels, 3})};
  Array<std::uint8_t> made({observations.shape(0), pixels, pixels, py::ssize_t{3}});
  {
    const WithoutGil released;
    photograph(seen, camera, made.mutable_data(), threads);
  }
  return made;
}

Array<float> dog_views(const Array<float>& observations, int num_dogs, float radius, int sheep,
                       int dogs, int threads) {
  const Observations seen = observations_of(observations, num_dogs, threads);
  require(sheep >= 0 && sheep <= kMaxSheep && dogs >= 0 && dogs <= kMaxDogs,
          "the number of animals in view is out of range");
  Array<float> views({observations.shape(0), py::ssize_t{num_dogs}, py::ssize_t{1 + sheep + dogs},
                      py::ssize_t{3}});
  {
    const WithoutGil released;
    look_around(seen, {radius, sheep, dogs}, views.mutable_data(), threads);
  }
  return views;
}

}  // namespace

void bind_herding(py::module_& module) {
  module.def("number_names",
             [] { return std::vector<std::string>(kNumberNames, kNumberNames + kNumberCount); });
  module.attr("FIELD_LIMIT") = kFieldLimit;
  module.attr("MAX_SHEEP") = kMaxSheep;
  module.attr("MAX_DOGS") = kMaxDogs;
  module.attr("MAX_PIXELS") = kMaxPixels;
  module.attr("SURVEY_DIRECTIONS") = kSurveyDirections;
  module.attr("SURVEY_VECTORS") = kSurveyVectors;
  module.attr("SURVEY_MATES") = kSurveyMates;

  py::class_<Simulator>(module, "Simulator")
      .def(py::init(&make_simulator), py::kw_only(), "worlds"_a, "num_sheep"_a, "num_dogs"_a,
           "numbers"_a, "walls"_a, "discs"_a, "fence"_a, "sheep_area"_a, "goal_area"_a,
           "dog_area"_a, "win_by_centre"_a, "terminate_on_win"_a, "step_limit"_a,
           "progress_weight"_a, "win_weight"_a, "step_weight"_a, "autoreset"_a, "threads"_a,
           "seed"_a)
      .def_property_readonly("ready", [](const Simulator& simulator) { return simulator.ready(); })
      .def("reset", reset, "chosen"_a, "seeded"_a, "seeds"_a, "dogs"_a = py::none(),
           "sheep"_a = py::none(), "goal"_a = py::none())
      .def("step", step, "actions"_a, "out"_a.noconvert() = py::none(),
           "final_out"_a.noconvert() = py::none(),
           "Returns observations, rewards, terminated, truncated, won and first.")
      .def("observe", observe, "Returns observations, won and first.")
      .def("get_records", get_records, "worlds"_a)
      .def("set_records", set_records, "worlds"_a, "records"_a);

  module.def("steer", steer, "observations"_a, "keys"_a, "ages"_a, "num_dogs"_a, "expert"_a,
             "noise"_a, "alarm_radius"_a, "repulsion_radius"_a, "dog_speed"_a, "threads"_a);
  module.def("survey", survey, "observations"_a, "num_dogs"_a, "mates_seen"_a, "threads"_a);
  module.def("images", images, "observations"_a, "num_dogs"_a, "background"_a, "corner"_a, "side"_a,
             "goal_radius"_a, "threads"_a);
  module.def("dog_views", dog_views, "observations"_a, "num_dogs"_a, "radius"_a, "sheep"_a,
             "dogs"_a, "threads"_a);
}

}  // namespace heeler::bindings
