// The herding functions that are compiled once for each instruction set.
#pragma once

#include "heeler/core/kernel_table.hpp"
#include "heeler/core/strip_index.hpp"
#include "heeler/herding/model.hpp"

namespace heeler::herding {

constexpr std::size_t kSmallFlockFloats = 20 * kSmallFlock * kTile;

// One thread's working memory. N is the number of sheep.
struct Scratch {
  float* vectors;     // aligned: kSmallFlockFloats for small flocks, [N, kTile] for large ones
  int* candidates;    // [2 * N]
  Obstacle* screens;  // [obstacles]
};

// Up to kTile small flocks.
struct Tile {
  float* records;
  int worlds;
  const float* actions;  // [worlds, 2 * dogs]
  float* observations;   // [worlds, width]
  float* rewards;        // [worlds]
  int own_rows;          // of observations, here and in the tiles that this thread steps next
};

// A bit for each world of a tile.
struct TileEvents {
  unsigned was_over;     // before the step, so that it stood still
  unsigned won_or_over;  // after it
};

// One large flock, and what the stages of its step hand on.
struct LargeFlock {
  float* record;
  float* senses;  // [N, 4]: attraction and repulsion
  float centre_x, centre_y;
  Obstacles screens;  // the obstacles that may stand between two of its sheep
  StripIndex index;
};

// A scripted shepherd, and what it assumes of the game.
struct Shepherd {
  bool is_expert;  // otherwise Strömbom's
  float noise, alarm_radius, repulsion_radius, dog_speed;
  float tight_radius;  // Strömbom's f(N): a flock within it is driven
};

struct Observations {
  std::size_t worlds;
  int num_dogs, num_sheep;
  const float* rows;  // [worlds, width]
};

static inline Observations part_of(const Observations& batch, std::size_t begin, std::size_t end) {
  return {end - begin, batch.num_dogs, batch.num_sheep,
          batch.rows + begin * 2 * (batch.num_dogs + batch.num_sheep + 1)};
}

constexpr int kSurveyDirections = 8, kSurveyNearest = 3, kSurveyMates = 3;
constexpr int kSurveyVectors = 2 * kSurveyDirections + 1 + kSurveyNearest + kSurveyMates + 1;
constexpr int kSurveySize = 2 * kSurveyVectors + 4;

struct ShepherdBatch {
  Observations seen;
  const std::uint64_t* keys;  // [worlds]: of each episode
  const std::uint32_t* ages;  // [worlds]: its steps so far
  float* actions;             // [worlds, 2 * dogs]
};

struct Kernels {
  bool (*all_within)(const float* values, std::size_t count, float limit);

  TileEvents (*step_tile)(const Model&, const Tile&, const Scratch&);

  // Moves the dogs and fills in the centre and screens. Returns whether any sheep is alarmed.
  bool (*begin_large_step)(const Model&, LargeFlock&, const float* actions, const Scratch&);
  // Fills in the senses of the alarmed sheep at places [begin, end) of the index.
  void (*sense_large_flock)(const Model&, const LargeFlock&, int begin, int end, const Scratch&);
  // Moves the sheep, and returns the reward.
  float (*finish_large_step)(const Model&, const LargeFlock&);

  void (*steer)(const Shepherd&, const ShepherdBatch&);
  void (*survey)(const Observations&, int mates_seen, float* features);
};

}  // namespace heeler::herding
