#include "heeler/pursuit/city.hpp"

#include <algorithm>
#include <memory>
#include <stdexcept>

namespace heeler::pursuit {
namespace {

std::string text(Place place) {
  std::string words = "row ";
  return words += std::to_string(place.row) + ", column " + std::to_string(place.column);
}

Cell describe(const City& city, Place place) {
  unsigned stands[3] = {};
  for (int i = 0; i < kAround; ++i) {
    for (const Role role : {kScout, kInterceptor, kEvader}) {
      stands[role] |= unsigned{city.can_stand(role, place + kOffsets[i])} << i;
    }
  }
  // A flight of two cells passes over one of the four neighbours.
  unsigned flights = 0b11111, roofed = 0;
  for (int first = 0; first < kMoves; ++first) {
    const Place over = place + kOffsets[first];
    for (int i = kMoves; i < kScoutMoves; ++i) {
      if (manhattan(kOffsets[i] - kOffsets[first]) == 1)
        flights |= (stands[kScout] >> first & 1) << i;
    }
    if (stands[kEvader] >> first & 1 && !city.sees_terrain(kInterceptor, over))
      roofed |= 1 << first;
  }
  return {stands[kInterceptor], stands[kEvader], std::uint16_t(stands[kScout] & flights),
          std::uint8_t(stands[kEvader] & ~stands[kScout] & 0b11111), std::uint8_t(roofed)};
}

// A breadth-first search of the evader's moves. It calls `visit(index, distance)`.
class Flood {
 public:
  explicit Flood(const City& city, const std::vector<std::uint8_t>& terrain)
      : city_(city),
        columns_(city.columns()),
        unvisited_(terrain.size() + 2 * columns_),
        queue_(new int[terrain.size() + 1]) {
    for (std::size_t i = 0; i < terrain.size(); ++i)
      unvisited_[i + columns_] = terrain[i] != kBuilding;
  }

  template <class Visit>
  void from(int start, const Visit& visit) {
    std::uint8_t* const unvisited = unvisited_.data() + columns_;
    if (!unvisited[start]) return;
    int *next = queue_.get(), *end = next;
    unvisited[*end++ = start] = 0;
    const int steps[] = {-columns_, 1, columns_, -1};
    for (int distance = 0; next < end; ++distance) {
      for (const int* const ring = end; next < ring; ++next) {
        const int at = *next;
        const unsigned moves = city_.cell(at).evader;
        visit(at, distance);
        for (int i = 0; i < 4; ++i) {  // without branches, which would be mispredicted
          const std::uint8_t fresh = unvisited[at + steps[i]] & moves >> (i + 1);
          unvisited[*end = at + steps[i]] ^= fresh;
          end += fresh;
        }
      }
    }
  }

 private:
  const City& city_;
  int columns_;
  std::vector<std::uint8_t> unvisited_;
  std::unique_ptr<int[]> queue_;
};

}  // namespace

City::City(const std::uint8_t* terrain, int rows, int columns) : rows_(rows), columns_(columns) {
  if (std::min(rows, columns) < 1 || std::max(rows, columns) > kMaxSide) {
    throw std::invalid_argument("the map's size is out of range");
  }
  terrain_.assign(terrain, terrain + rows * columns);
  if (std::ranges::max(terrain_) >= kTerrainCount) throw std::invalid_argument("unknown terrain");
  for (int i = 0; i < rows * columns; ++i) cells_.push_back(describe(*this, place(i)));
  routes_ = std::vector<std::atomic<Route>>(size());

  regions_.assign(size(), -1);
  Flood flood(*this, terrain_);
  for (int i = 0; i < rows * columns; ++i) flood.from(i, [&](int at, int) { regions_[at] = i; });
}

City::~City() {
  for (const auto& route : routes_) delete[] route.load();
}

Route City::find_route(Place goal) const {
  auto bits = std::make_unique<std::uint8_t[]>((size() + 2 * columns_) / 8 + 1);
  const auto set = [&](int at, int bit) {
    bits[(at + columns_) >> 3] |= bit << ((at + columns_) & 7);
  };
  Flood(*this, terrain_).from(index(goal), [&](int at, int distance) {
    set(at, distance >> 1 & 1);
  });

  Route known = nullptr;  // unless another thread was quicker
  return routes_[index(goal)].compare_exchange_strong(known, bits.get()) ? bits.release() : known;
}

void City::require_standing(Role role, Place place, const std::string& what) const {
  if (can_stand(role, place)) return;
  throw std::invalid_argument(what + " is at " + text(place) + ", " +
                              (contains(place)
                                   ? std::string("which the ") + kRoleNames[role] + " cannot enter"
                                   : std::string("which is off the map")));
}

void City::require_route(Place start, Place goal, const std::string& whose) const {
  require_standing(kEvader, start, "the evader " + whose);
  require_standing(kEvader, goal, "the goal " + whose);
  if (connects(start, goal)) return;
  throw std::invalid_argument("the evader " + whose + " has no route from " + text(start) + " to " +
                              text(goal));
}

}  // namespace heeler::pursuit
