// What each side observes: 128 numbers from -1 to 1, whatever the size of the map.
//
// Trained weights depend on every number here. docs/pursuit.md describes them.
#pragma once

#include "heeler/pursuit/game.hpp"

namespace heeler::pursuit {

constexpr int kObservationWidth = 128;

// A share of a whole: scaled to run from -1 to 1, and then seven waves of it.
using Code = std::array<float, 8>;
// A number of cells at three scales, and its size.
using Gap = std::array<float, 4>;

struct TeamObservation {
  Code interceptor_row, interceptor_column, scout_row, scout_column, evader_row, evader_column,
      clock;
  float around[24], scout_moves[12], facing[4];
  Gap rows_from_interceptor, columns_from_interceptor, rows_from_scout, columns_from_scout;
  float in_view, ever_seen, age[2], heading[2], course[2];
  float first_place[2], first_time, spread[2], under_cover, time_left, map;
};

struct EvaderObservation {
  Code evader_row, evader_column, goal_row, goal_column, interceptor_row, interceptor_column, clock;
  float around[24], nearer[4], facing[4];
  Gap rows_to_interceptor, columns_to_interceptor, rows_to_scout, columns_to_scout;
  float in_view, ever_seen, age[2], heading[2], course[2];
  float hidden[5], roofed[5], scout_recency[2], to_goal[2], time_left, map;
};

static_assert(sizeof(TeamObservation) == 4 * kObservationWidth);
static_assert(sizeof(EvaderObservation) == 4 * kObservationWidth);

// Writes the observations of games on one map, mostly by copying from small tables.
class Observer {
 public:
  Observer(const Model& model, int map);

  // Of the evader, it reads `evader_track` alone.
  void observe(const Game& game, TeamObservation& to) const;
  // Of the team, it reads `interceptor_track` and `scout_track` alone.
  void observe(const Game& game, EvaderObservation& to) const;

 private:
  template <class Observation>
  void write_common(const Game& game, const Track& track, Observation& to) const;

  const City& city_;
  std::vector<Code> rows_, columns_, clock_;  // the first of `rows_` and `columns_` is all zero
  float per_cell_, per_step_, map_;
  std::int32_t step_limit_;
};

// The map and the places that an observation stands for. They are valid whatever it holds.
int read_map(float value, const Model& model);
Place read_place(const Code& row, const Code& column, const City& city);
// Bit i + 1 is set where `flags[i]` is.
unsigned read_moves(const float (&flags)[4]);

}  // namespace heeler::pursuit
