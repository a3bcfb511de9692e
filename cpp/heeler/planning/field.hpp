// A coarse distance field: two bytes a cell, so that it stays in the cache.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "heeler/planning/occupancy.hpp"

namespace heeler::planning {

class Field {
 public:
  // A cell's upper bits bound the gap between the robot's rim and the nearest wall, from anywhere
  // in the cell. They are 0 only if it has no free state. The lower bits hold its room.
  using Code = std::uint16_t;

  explicit Field(const Occupancy& occupancy);

  // Takes the rows of `Occupancy::each_distance_row`. `finish` comes after the last.
  void take(int half_row, std::span<const double> squares);
  void finish();

  Code at(int index) const { return codes_[index]; }
  Code at(const double* state) const {
    return at(static_cast<int>(state[1]) * columns_ + static_cast<int>(state[0]));
  }

  static bool is_closed(Code code) { return code < 1 << kRoomBits; }
  // At the cell's centre, to a quarter of a cell, and up to 511 cells.
  float clearance(Code code) const { return (code >> kRoomBits) * 0.25f + offset_; }
  // No state in the cell has less.
  float least_clearance(Code code) const { return clearance(code) - (0.26f + kHalfDiagonal); }
  // The most clearance within a cell of this one, in quarter cells: it is low in passages alone.
  static float room(Code code) { return code & kMostRoom; }

 private:
  static constexpr int kRoomBits = 5, kMostRoom = (1 << kRoomBits) - 1, kMostQuarters = 2047;
  static constexpr float kHalfDiagonal = 0.7072f;  // of a cell, rounded up

  int columns_;
  double closed_;  // a cell whose centre is no further than this from a wall has no free state
  float offset_;
  std::vector<Code> codes_;
};

}  // namespace heeler::planning
