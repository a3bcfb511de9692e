// The graph that `grid_search` walks. It is connected exactly where the robot's free space is.
//
// For a radius below half a cell, its nodes are the centres of the cells. For a larger one they lie
// half a cell apart. Two walls are always closest across such a node, so the free part of each
// square between four nodes is in one piece. Where that piece meets the next without a free node
// between them, in a slanted gap that the robot barely fits, a link joins the two.
#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <vector>

#include "heeler/planning/field.hpp"

namespace heeler::planning {

constexpr int kMaxSide = 32'000;  // of a map, in cells

struct Node {
  int x, y;

  bool operator==(const Node&) const = default;
  std::uint32_t key() const { return static_cast<std::uint32_t>(y) << 16 | x; }
  static Node of(std::uint32_t key) { return {int(key & 0xffff), int(key >> 16)}; }
};

class Lattice {
 public:
  // It is small, as a speckled map has millions.
  struct Link {
    std::uint32_t from;
    std::int8_t dx, dy;          // to the other node
    std::int8_t side_x, side_y;  // to the middle of the side that it crosses, in half steps; or 0

    Node to() const { return {Node::of(from).x + dx, Node::of(from).y + dy}; }
    auto operator<=>(const Link&) const = default;
  };

  // Also fills in the field, which comes of the same distance transform.
  Lattice(const Occupancy& occupancy, Field& field);

  bool blocked(int x, int y) const { return blocked_.get(y, x); }
  bool linked(int x, int y) const { return !links_.empty() && linked_.get(y, x); }
  std::span<const Link> links(Node from) const;

  // A free point that both of the link's squares hold.
  Point way_through(const Occupancy& occupancy, const Link& link) const;

  Point position(Node node) const {
    return fine_ ? Point{node.x / 2.0, node.y / 2.0} : Point{node.x - 0.5, node.y - 0.5};
  }

  // The node that stands for a free point. It is blocked itself only if it has links.
  Node node_for(Point p) const {
    return fine_ ? corner_of(int(2 * p.x), int(2 * p.y)) : Node{int(p.x) + 1, int(p.y) + 1};
  }

  bool connected(Node a, Node b) const { return a == b || region(a) == region(b); }

  // Going straight from a free node, the first that is blocked, linked, or just past a corner.
  template <int dx, int dy>
  Node next_stop(Node from) const {
    if constexpr (dx > 0) return {across_.up.next(from.y, from.x + 1), from.y};
    if constexpr (dx < 0) return {across_.down.previous(from.y, from.x - 1), from.y};
    if constexpr (dy > 0) return {from.x, along_.up.next(from.x, from.y + 1)};
    return {from.x, along_.down.previous(from.x, from.y - 1)};
  }

 private:
  // Where to stop on the way to higher and to lower columns.
  struct Stops {
    BitGrid up, down;
  };
  static Stops stops_of(const BitGrid& blocked, const BitGrid& linked);

  Node corner_of(int x, int y) const;
  void find_links(const Occupancy& occupancy, const BitGrid& nearly_free);
  void find_regions();
  int run_of(Node node) const;
  std::int64_t region(Node node) const;

  bool fine_;
  BitGrid blocked_, linked_;
  Stops across_, along_;
  std::vector<Link> links_;  // both ways, sorted by `from`

  // The runs of free nodes in each row, and the region of each run and then of each link.
  std::vector<int> first_run_, regions_;
  std::vector<std::uint16_t> run_begins_;
};

}  // namespace heeler::planning
