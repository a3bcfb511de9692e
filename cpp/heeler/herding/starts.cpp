#include "heeler/herding/starts.hpp"

#include <cmath>
#include <stdexcept>
#include <string>

#include "heeler/core/random.hpp"
#include "heeler/herding/obstacles.hpp"

namespace heeler::herding {
namespace {

// Each part of a start has its own stream, so that changing one leaves the others as they were.
enum Purpose { kForNumbers = 1, kForGoal, kForSheep, kForDogs };

constexpr int kMaxDraws = 100'000;

// Writes `count` points from word `first` on: the given ones, or free ones drawn from `area`.
template <class Accept>
void place(World world, int first, int count, const float* given, const Box& area, Stream stream,
           const char* what, Accept accept) {
  for (int i = 0; i < count; ++i) {
    float& x = world[first + 2 * i];
    float& y = world[first + 2 * i + 1];
    if (given) {
      x = given[2 * i];
      y = given[2 * i + 1];
      continue;
    }
    int draws = 0;
    do {
      if (++draws > kMaxDraws) {
        throw std::invalid_argument(std::string("there is no room for the ") + what +
                                    ": its area is covered by discs or lies outside the fence");
      }
      x = stream.uniform(area.left, area.right);
      y = stream.uniform(area.top, area.bottom);
    } while (!accept(x, y));
  }
}

}  // namespace

bool is_free(float x, float y, const Model& model) {
  const Box& fence = model.fence;
  if (!(x >= fence.left && x <= fence.right && y >= fence.top && y <= fence.bottom)) return false;
  for (int i = 0; i < model.obstacles.count; ++i) {
    const Obstacle& obstacle = model.obstacles.items[i];
    if (obstacle.radius > 0 && clearance(splat(x, y), obstacle)[0] < 0) return false;
  }
  return true;
}

void start_episode(World world, std::size_t index, std::uint64_t key, const Model& model,
                   const Starts& starts, const Placement& given) {
  const Record& at = model.record;
  world.set_key(at, key);
  world.set_bits(at.steps, 0);
  world.set_bits(at.status, 0);
  for (int word = at.headings; word < at.numbers; ++word) world[word] = 0;

  Stream stream{derive(key, kForNumbers)};
  for (int i = 0; i < kNumberCount; ++i) {
    const Range& range = starts.numbers[i];
    const std::size_t own = range.low.size() > 1 ? index : 0;
    const float low = range.low[own], high = range.high[own];
    const float drawn =
        i == kNeighbours ? std::floor(stream.uniform(low, high + 1)) : stream.uniform(low, high);
    world[at.numbers + i] = std::min(drawn, high);
  }

  const auto free = [&](float x, float y) { return is_free(x, y, model); };
  place(world, at.goal, 1, given.goal, starts.goal_area, {derive(key, kForGoal)}, "goal", free);
  place(world, at.sheep, model.num_sheep, given.sheep, starts.sheep_area, {derive(key, kForSheep)},
        "flock", free);

  const float goal_x = world[at.goal], goal_y = world[at.goal + 1];
  const float radius = world[at.numbers + kGoalRadius];
  const Box& fence = model.fence;
  const Box round_goal = {
      std::max(goal_x - radius, fence.left), std::max(goal_y - radius, fence.top),
      std::min(goal_x + radius, fence.right), std::min(goal_y + radius, fence.bottom)};
  place(world, 0, model.num_dogs, given.dogs, starts.dog_area.value_or(round_goal),
        {derive(key, kForDogs)}, "dog", [&](float x, float y) {
          const float dx = x - goal_x, dy = y - goal_y;
          return (starts.dog_area || dx * dx + dy * dy <= radius * radius) && free(x, y);
        });
}

}  // namespace heeler::herding
