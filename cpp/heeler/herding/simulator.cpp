#include "heeler/herding/simulator.hpp"

#include <cfloat>
#include <cmath>
#include <string>

#include "heeler/core/isa.hpp"
#include "heeler/core/thread_pool.hpp"
#include "heeler/herding/obstacles.hpp"

namespace heeler::herding {
namespace {

Model completed(Model model, const std::vector<Obstacle>& obstacles) {
  model.record = record_for(model.num_sheep, model.num_dogs);
  model.obstacles = {obstacles.data(), static_cast<int>(obstacles.size())};
  return model;
}

const float* row_of(const float* rows, std::size_t world, int width) {
  return rows ? rows + world * width : nullptr;
}

}  // namespace

Obstacle make_obstacle(float ax, float ay, float bx, float by, float radius) {
  const float room = radius + 2 * kSkin;
  const Box reach = {std::min(ax, bx) - room, std::min(ay, by) - room, std::max(ax, bx) + room,
                     std::max(ay, by) + room};
  return {ax, ay, bx, by, radius, reach};
}

Simulator::Simulator(Model model, std::vector<Obstacle> obstacles, Starts starts,
                     std::size_t worlds, Autoreset autoreset, int threads, std::uint64_t seed)
    : obstacles_(std::move(obstacles)),
      model_(completed(model, obstacles_)),
      starts_(std::move(starts)),
      worlds_(model_, worlds),
      autoreset_(autoreset),
      threads_(threads),
      kernels_(current_kernels<Kernels>()) {
  const std::size_t sheep = model_.num_sheep;
  const bool large = !worlds_.tiled();
  for (int thread = 0; thread < threads; ++thread) {
    const bool holds_flocks = large && static_cast<std::size_t>(thread) < worlds;
    memory_.push_back(
        {Buffer<float>(large ? sheep * kTile : kSmallFlockFloats),
         Buffer<float>(holds_flocks ? 4 * sheep : 0), Buffer<int>(2 * sheep),
         Buffer<Obstacle>(obstacles_.size()),
         Buffer<std::uint64_t>(holds_flocks ? strip_index_words(model_.num_sheep) : 0)});
    if (holds_flocks) std::fill_n(memory_.back().senses.data(), 4 * sheep, 0.f);
  }

  // A trial start, so that a field with no room is refused now.
  start_episode(worlds_[0], 0, seed, model_, starts_, {});
  for (std::size_t world = 0; world < worlds; ++world) {
    worlds_[world].set_key(model_.record, seed + world);
  }
}

// Calls `body(begin, end, thread)` on ranges of worlds that begin on a tile.
template <class Body>
void Simulator::for_blocks(const Body& body) {
  // Looking for each sheep's own neighbours takes several times as long as the rest of its step.
  const bool searches =
      !worlds_.tiled() || model_.obstacles.count ||
      starts_.numbers[kNeighbours].low[0] + 1 < static_cast<float>(model_.num_sheep);
  const std::size_t cost = model_.num_sheep * (searches ? 8 : 1);
  parallel_blocks(size(), worlds_.tiled() ? kTile : 1, cost, threads_, body);
}

void Simulator::reset(const ResetChoice& choice, const Placement& all) {
  const Turn turn(*this);
  const auto placement_of = [&](std::size_t world) {
    return Placement{row_of(all.dogs, world, 2 * model_.num_dogs),
                     row_of(all.sheep, world, 2 * model_.num_sheep), row_of(all.goal, world, 2)};
  };
  for (std::size_t world = 0; world < size(); ++world) {
    if (!choice.has(world)) {
      require_ready();
      continue;
    }
    const Placement given = placement_of(world);
    check_places(given.dogs, model_.num_dogs, world, "dogs");
    check_places(given.sheep, model_.num_sheep, world, "sheep");
    check_places(given.goal, 1, world, "goal");
  }

  ready_ = false;
  for_blocks([&](std::size_t begin, std::size_t end, int) {
    for (std::size_t world = begin; world < end; ++world) {
      if (!choice.has(world)) continue;
      const std::uint64_t key = choice.has_seed(world)
                                    ? first_key(choice.seeds[world])
                                    : next_key(worlds_[world].key(model_.record));
      start_episode(worlds_[world], world, key, model_, starts_, placement_of(world));
    }
  });
  ready_ = true;
}

void Simulator::step(const float* actions, const StepOutput& output) {
  const Turn turn(*this);
  require_ready();
  const std::size_t width = 2 * model_.num_dogs;
  if (!kernels_.all_within(actions, size() * width, FLT_MAX)) {
    const float* bad = std::find_if_not(actions, actions + size() * width,
                                        [](float action) { return std::isfinite(action); });
    throw std::invalid_argument("the action for world " + std::to_string((bad - actions) / width) +
                                " is NaN or infinite");
  }

  ready_ = false;
  for_blocks([=, this](std::size_t begin, std::size_t end, int thread) {
    if (worlds_.tiled()) {
      for (auto first = begin; first < end; first += kTile)
        step_tile(first, end, actions, output, thread);
    } else {
      for (auto world = begin; world < end; ++world) step_large(world, actions, output, thread);
    }
  });
  ready_ = true;
}

void Simulator::step_tile(std::size_t first, std::size_t end, const float* actions,
                          const StepOutput& output, int thread) {
  const Tile tile = {worlds_[first].words,
                     static_cast<int>(std::min<std::size_t>(kTile, size() - first)),
                     row_of(actions, first, 2 * model_.num_dogs),
                     output.observations + first * model_.record.headings,
                     output.rewards + first,
                     static_cast<int>(end - first)};
  const TileEvents events = kernels_.step_tile(model_, tile, memory_[thread].scratch());
  for (unsigned left = events.won_or_over; left; left &= left - 1) {
    const int lane = __builtin_ctz(left);
    report(first + lane, events.was_over >> lane & 1, output);
  }
}

void Simulator::step_large(std::size_t world, const float* actions, const StepOutput& output,
                           int thread) {
  const Record& at = model_.record;
  const bool was_over = worlds_[world].bits(at.status) & kOver;
  const ThreadMemory& memory = memory_[thread];
  LargeFlock flock = {};
  flock.record = worlds_[world].words;
  flock.senses = memory.senses.data();
  actions = row_of(actions, world, 2 * model_.num_dogs);

  if (!was_over && kernels_.begin_large_step(model_, flock, actions, memory.scratch())) {
    const int sheep = model_.num_sheep, block = 16 * kStripMultiple;
    flock.index = build_strip_index(flock.record + at.sheep, sheep, memory.index.data());

    // The pool serves either the loop over worlds or this one, so `thread` or `helper` is zero.
    const int helpers = size() == 1 && sheep >= 4 * block ? threads_ : 1;
    parallel_for((sheep + block - 1) / block, helpers, [&](std::size_t i, int helper) {
      const int begin = static_cast<int>(i) * block;
      kernels_.sense_large_flock(model_, flock, begin, std::min(sheep, begin + block),
                                 memory_[thread + helper].scratch());
    });
  }
  output.rewards[world] = was_over ? 0 : kernels_.finish_large_step(model_, flock);
  std::copy_n(flock.record, at.headings, output.observations + world * at.headings);
  report(world, was_over, output);
}

// Sets a world's flags after a step, and starts its next episode if that is due.
void Simulator::report(std::size_t index, bool was_over, const StepOutput& output) {
  const World world = worlds_[index];
  const int width = model_.record.headings;
  float* const observation = output.observations + index * width;
  const std::uint32_t status = world.bits(model_.record.status);

  bool restart = was_over && autoreset_ != Autoreset::disabled;
  if (!restart) {
    output.won[index] = status & kWon;
    output.terminated[index] = status & kTerminated;
    output.truncated[index] = status & kTruncated;
    restart = status & kOver && autoreset_ == Autoreset::same_step;
    if (restart) std::copy_n(observation, width, output.final_observations + index * width);
  }
  if (restart) {
    start_episode(world, index, next_key(world.key(model_.record)), model_, starts_, {});
    world.read(observation, width);
    output.first[index] = true;
  }
}

void Simulator::observe(float* observations, bool* first, bool* won) {
  const Turn turn(*this);
  require_ready();
  const Record& at = model_.record;
  for_blocks([&](std::size_t begin, std::size_t end, int) {
    for (std::size_t world = begin; world < end; ++world) {
      worlds_[world].read(observations + world * at.headings, at.headings);
      first[world] = worlds_[world].bits(at.steps) == 0;
      won[world] = worlds_[world].bits(at.status) & kWon;
    }
  });
}

void Simulator::get_records(std::span<const std::int64_t> worlds, float* records) {
  const Turn turn(*this);
  require_ready();
  check_indices(worlds, size());
  const int size = model_.record.size;
  for (std::size_t i = 0; i < worlds.size(); ++i) worlds_[worlds[i]].read(records + i * size, size);
}

void Simulator::set_records(std::span<const std::int64_t> worlds, const float* records) {
  const Turn turn(*this);
  check_overwrite(worlds, size());
  const Record& at = model_.record;
  for (std::size_t i = 0; i < worlds.size(); ++i) {
    const float* const record = records + i * at.size;
    check_places(record, model_.num_dogs, worlds[i], "dogs");
    check_places(record + at.sheep, model_.num_sheep, worlds[i], "sheep");
    check_places(record + at.goal, 1, worlds[i], "goal");
    if (!kernels_.all_within(record + at.headings, at.numbers - at.headings, 1.001f)) {
      throw std::invalid_argument("the headings in the state for world " +
                                  std::to_string(worlds[i]) + " must be from -1 to 1");
    }
  }
  for (std::size_t i = 0; i < worlds.size(); ++i) {
    worlds_[worlds[i]].write(records + i * at.size, at.size);
  }
  ready_ = true;
}

void Simulator::check_places(const float* xy, int count, std::size_t world,
                             const char* what) const {
  for (int i = 0; xy && i < count; ++i) {
    if (is_free(xy[2 * i], xy[2 * i + 1], model_)) continue;
    throw std::invalid_argument(std::string(what) + " in world " + std::to_string(world) + ": (" +
                                std::to_string(xy[2 * i]) + ", " + std::to_string(xy[2 * i + 1]) +
                                ") is NaN, inside a disc or outside the field");
  }
}

}  // namespace heeler::herding
