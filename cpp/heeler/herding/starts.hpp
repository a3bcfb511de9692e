// How an episode begins: its numbers, its goal and where the animals stand.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "heeler/herding/worlds.hpp"

namespace heeler::herding {

// A number is drawn uniformly between its bounds, which hold one value or one for each world.
struct Range {
  std::vector<float> low, high;
};

struct Starts {
  std::array<Range, kNumberCount> numbers;
  Box sheep_area, goal_area;
  std::optional<Box> dog_area;  // without one, dogs start in the goal's disc
};

// x, y pairs that replace the drawn ones. Each may be null.
struct Placement {
  const float *dogs = nullptr, *sheep = nullptr, *goal = nullptr;
};

// Whether a point is inside the fence and outside every disc.
bool is_free(float x, float y, const Model& model);

// Overwrites the record of world number `index` with the start of the episode that has this key.
void start_episode(World world, std::size_t index, std::uint64_t key, const Model& model,
                   const Starts& starts, const Placement& given);

}  // namespace heeler::herding
