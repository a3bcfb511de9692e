// A map, and all that can be worked out from it once: who can move where, and the evader's routes.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

namespace heeler::pursuit {

constexpr int kMaxSide = 1024;
constexpr std::uint32_t kMaxSteps = 1'000'000'000;  // of a game

enum Terrain : std::uint8_t { kOpen, kBuilding, kCanopy, kUndergrowth, kRoofed, kTerrainCount };
enum Role { kScout, kInterceptor, kEvader };

// For each role, a bit for each terrain.
constexpr unsigned kEnters[] = {0b00001, 0b00101, 0b11101};
constexpr unsigned kSees[] = {0b00001, 0b01101, 0b11101};
constexpr const char* kRoleNames[] = {"scout", "interceptor", "evader"};

struct Place {
  std::int16_t row, column;

  bool operator==(const Place&) const = default;
  Place operator+(Place by) const {
    return {std::int16_t(row + by.row), std::int16_t(column + by.column)};
  }
  Place operator-(Place by) const {
    return {std::int16_t(row - by.row), std::int16_t(column - by.column)};
  }
};

inline int manhattan(Place by) { return std::abs(by.row) + std::abs(by.column); }
inline int chebyshev(Place by) { return std::max(std::abs(by.row), std::abs(by.column)); }

// The 5 x 5 square around a drone. The first five are every role's moves: stay, north, east, south
// and west. The first thirteen are the scout's.
constexpr int kMoves = 5, kScoutMoves = 13, kAround = 25;
constexpr Place kOffsets[kAround] = {
    {0, 0}, {-1, 0}, {0, 1},  {1, 0},   {0, -1},  {-2, 0},  {-1, 1}, {0, 2}, {1, 1},
    {2, 0}, {1, -1}, {0, -2}, {-1, -1}, {-2, 1},  {-2, 2},  {-1, 2}, {1, 2}, {2, 2},
    {2, 1}, {2, -1}, {2, -2}, {1, -2},  {-1, -2}, {-2, -2}, {-2, -1}};

// Bit i of each mask is about the cell at `kOffsets[i]` from this one.
struct Cell {
  std::uint32_t interceptor, evader;  // it could stand there
  std::uint16_t scout;                // it can fly there from here
  std::uint8_t hidden, roofed;        // the evader could stand there unseen by the scout; by either
};

// Which way one goal lies, from every cell that reaches it, in a bit for each cell.
//
// The distances of two neighbours differ by exactly one, and a distance's lowest bit is the colour
// of its square on a chessboard. So its second bit is enough to tell nearer from further.
using Route = const std::uint8_t*;

class City {
 public:
  City(const std::uint8_t* terrain, int rows, int columns);
  City(const City&) = delete;
  ~City();

  int rows() const { return rows_; }
  int columns() const { return columns_; }
  std::size_t size() const { return terrain_.size(); }
  int index(Place place) const { return place.row * columns_ + place.column; }
  Place place(int index) const {
    return {std::int16_t(index / columns_), std::int16_t(index % columns_)};
  }
  bool contains(Place place) const {
    return place.row >= 0 && place.row < rows_ && place.column >= 0 && place.column < columns_;
  }

  const Cell& cell(int index) const { return cells_[index]; }
  const Cell& cell(Place place) const { return cell(index(place)); }
  bool sees_terrain(Role role, Place place) const {
    return kSees[role] >> terrain_[index(place)] & 1;
  }
  bool can_stand(Role role, Place place) const {
    return contains(place) && kEnters[role] >> terrain_[index(place)] & 1;
  }
  void require_standing(Role role, Place place, const std::string& what) const;

  // Cells that the evader can travel between have the same number. Buildings have -1.
  const std::vector<std::int32_t>& regions() const { return regions_; }
  bool connects(Place start, Place goal) const {
    return can_stand(kEvader, start) && contains(goal) &&
           regions_[index(start)] == regions_[index(goal)];
  }
  void require_route(Place start, Place goal, const std::string& whose) const;

  // It is searched for when it is first asked for, by any thread, and then kept.
  Route route_to(Place goal) const {
    const Route known = routes_[index(goal)].load(std::memory_order_acquire);
    return known ? known : find_route(goal);
  }

  // Bit i is set if move i takes the evader a step nearer the goal.
  unsigned nearer_moves(Place from, Place goal) const {
    const Route route = route_to(goal);
    const int at = index(from) + columns_;  // a route has a spare row above and below
    const auto bit = [&](int i) -> unsigned { return route[i >> 3] >> (i & 7) & 1; };
    const unsigned around =
        bit(at - columns_) << 1 | bit(at + 1) << 2 | bit(at + columns_) << 3 | bit(at - 1) << 4;
    const unsigned odd = (from.row + from.column + goal.row + goal.column) & 1;
    return (around ^ -(bit(at) ^ odd)) & cell(from).evader & (from == goal ? 0 : 0b11110);
  }

 private:
  Route find_route(Place goal) const;

  int rows_, columns_;
  std::vector<std::uint8_t> terrain_;
  std::vector<Cell> cells_;
  std::vector<std::int32_t> regions_;
  mutable std::vector<std::atomic<Route>> routes_;
};

// One of the moves in a mask from `nearer_moves`, each as likely as any other. None means stay.
inline int any_move(unsigned moves, std::uint64_t bits) {
  // Twelve tickets share out evenly among one to four moves.
  static constexpr auto kTickets = [] {
    std::array<std::array<std::uint8_t, 12>, 16> tickets = {};
    for (unsigned mask = 1; mask < 16; ++mask) {
      for (unsigned ticket = 0, move = 0; ticket < 12; move = (move + 1) % 4) {
        if (mask >> move & 1) tickets[mask][ticket++] = std::uint8_t(move + 1);
      }
    }
    return tickets;
  }();
  return kTickets[moves >> 1 & 15][(bits >> 32) * 12 >> 32];
}

}  // namespace heeler::pursuit
