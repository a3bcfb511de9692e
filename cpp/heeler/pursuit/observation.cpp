#include "heeler/pursuit/observation.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>

namespace heeler::pursuit {
namespace {

// The codes of 0, 1 / last, ... 1, after `blanks` of zeros.
std::vector<Code> codes(int last, int blanks) {
  std::vector<Code> table(blanks);
  for (int i = 0; i <= last; ++i) {
    const double share = double(i) / std::max(last, 1), turn = 2 * std::numbers::pi * share;
    Code& code = table.emplace_back();
    code[0] = float(2 * share - 1);
    for (int k = 0; k < 7; ++k) {
      const double angle = turn * (1 << k / 2);
      code[k + 1] = float(k % 2 ? std::sin(angle) : std::cos(angle));
    }
  }
  return table;
}

constexpr float unit(float value) { return std::min(std::max(value, -1.f), 1.f); }

// A difference of two places is within this, so no lookup needs a test.
constexpr auto kGaps = [] {
  std::array<Gap, 2 * kMaxSide> gaps = {};
  for (int i = 0; i < 2 * kMaxSide; ++i) {
    const float cells = float(i - kMaxSide);
    gaps[i] = {unit(cells / 16), unit(cells / 5), unit(cells / 2),
               unit(std::max(cells, -cells) / 8)};
  }
  return gaps;
}();

constexpr auto kBits = [] {
  std::array<std::array<float, 8>, 256> bits = {};
  for (int byte = 0; byte < 256; ++byte) {
    for (int i = 0; i < 8; ++i) bits[byte][i] = float(byte >> i & 1);
  }
  return bits;
}();

template <int kCount>
void write_bits(unsigned bits, float (&to)[kCount]) {
  for (int i = 0; i < kCount; i += 8) {
    std::memcpy(to + i, &kBits[bits >> i & 255], 4 * std::min(8, kCount - i));
  }
}

// All zero if the drone was never seen.
void write_gaps(const Track& track, Place from, Gap& rows, Gap& columns) {
  const int known = -int(track.count != 0);
  rows = kGaps[kMaxSide + ((track.last.row - from.row) & known)];
  columns = kGaps[kMaxSide + ((track.last.column - from.column) & known)];
}

void write_scaled(Place by, float scale, float (&to)[2]) {
  to[0] = unit(by.row * scale);
  to[1] = unit(by.column * scale);
}

float reciprocal(std::int32_t steps) { return 1 / float(std::max(steps, 1)); }

int nearest_below(float value, int count) {
  return value > 0 ? int(std::min(value + 0.5f, float(count - 1))) : 0;
}

}  // namespace

Observer::Observer(const Model& model, int map)
    : city_(*model.arenas[map].city),
      rows_(codes(city_.rows() - 1, 1)),
      columns_(codes(city_.columns() - 1, 1)),
      clock_(codes(4 * std::max(city_.rows(), city_.columns()), 0)),
      per_cell_(reciprocal(std::max(city_.rows(), city_.columns()) - 1)),
      per_step_(reciprocal(int(clock_.size()) - 1)),
      map_(float(map) / float(model.arenas.size())),
      step_limit_(model.arenas[map].step_limit) {}

template <class Observation>
void Observer::write_common(const Game& game, const Track& track, Observation& to) const {
  const int age = (game.steps - track.last_step) & -int(track.count != 0);
  to.clock = clock_[std::min<std::size_t>(game.steps, clock_.size() - 1)];
  to.in_view = float((track.count != 0) & (age == 0));
  to.ever_seen = float(track.count != 0);
  to.age[0] = float(std::min(age, 4)) / 4;
  to.age[1] = float(std::min(age, 32)) / 32;
  write_scaled(track.last - track.previous, reciprocal(track.last_step - track.previous_step),
               to.heading);
  write_scaled(track.last - track.first, reciprocal(track.last_step - track.first_step), to.course);
  to.time_left = unit(float(step_limit_ - game.steps) * per_step_);
  to.map = map_;
}

void Observer::observe(const Game& game, TeamObservation& to) const {
  const Track& track = game.evader_track;
  const int known = track.count != 0;
  to.interceptor_row = rows_[game.interceptor.row + 1];
  to.interceptor_column = columns_[game.interceptor.column + 1];
  to.scout_row = rows_[game.scout.row + 1];
  to.scout_column = columns_[game.scout.column + 1];
  to.evader_row = rows_[track.last.row + known];
  to.evader_column = columns_[track.last.column + known];
  write_bits(city_.cell(game.interceptor).interceptor >> 1, to.around);
  write_bits(city_.cell(game.scout).scout >> 1, to.scout_moves);
  write_bits(1u << (game.interceptor_facing - 1), to.facing);
  write_gaps(track, game.interceptor, to.rows_from_interceptor, to.columns_from_interceptor);
  write_gaps(track, game.scout, to.rows_from_scout, to.columns_from_scout);
  write_common(game, track, to);
  to.first_place[0] = rows_[track.first.row + known][0];
  to.first_place[1] = columns_[track.first.column + known][0];
  to.first_time = unit(float(track.first_step) * per_step_ * 4);
  write_scaled(game.scout - game.interceptor, per_cell_, to.spread);
  to.under_cover = float(city_.cell(track.last).hidden & known);
}

void Observer::observe(const Game& game, EvaderObservation& to) const {
  const Track &track = game.interceptor_track, &scout = game.scout_track;
  const int known = track.count != 0;
  const Cell& cell = city_.cell(game.evader);
  to.evader_row = rows_[game.evader.row + 1];
  to.evader_column = columns_[game.evader.column + 1];
  to.goal_row = rows_[game.goal.row + 1];
  to.goal_column = columns_[game.goal.column + 1];
  to.interceptor_row = rows_[track.last.row + known];
  to.interceptor_column = columns_[track.last.column + known];
  write_bits(cell.evader >> 1, to.around);
  write_bits(city_.nearer_moves(game.evader, game.goal) >> 1, to.nearer);
  write_bits(1u << (game.evader_facing - 1), to.facing);
  write_gaps(track, game.evader, to.rows_to_interceptor, to.columns_to_interceptor);
  write_gaps(scout, game.evader, to.rows_to_scout, to.columns_to_scout);
  write_common(game, track, to);
  write_bits(cell.hidden, to.hidden);
  write_bits(cell.roofed, to.roofed);
  const int age = scout.count ? std::min(game.steps - scout.last_step, 16) : 16;
  to.scout_recency[0] = float(age == 0);
  to.scout_recency[1] = float(16 - age) / 16;
  write_scaled(game.goal - game.evader, per_cell_, to.to_goal);
}

int read_map(float value, const Model& model) {
  const int count = int(model.arenas.size());
  return nearest_below(value * float(count), count);
}

Place read_place(const Code& row, const Code& column, const City& city) {
  const auto read = [](const Code& code, int count) {
    return std::int16_t(nearest_below((code[0] + 1) / 2 * float(count - 1), count));
  };
  return {read(row, city.rows()), read(column, city.columns())};
}

unsigned read_moves(const float (&flags)[4]) {
  unsigned moves = 0;
  for (int i = 0; i < 4; ++i) moves |= unsigned{flags[i] > 0.5f} << (i + 1);
  return moves;
}

}  // namespace heeler::pursuit
