#include "heeler/planning/lattice.hpp"

#include <numeric>

#include "heeler/core/thread_pool.hpp"

namespace heeler::planning {

using Word = BitGrid::Word;

Lattice::Lattice(const Occupancy& occupancy, Field& field) : fine_(occupancy.reach() >= 0.5) {
  const int columns = occupancy.columns();
  blocked_ = fine_ ? BitGrid(2 * occupancy.rows() + 1, 2 * columns + 1) : occupancy.bordered();
  linked_ = BitGrid(blocked_.rows(), blocked_.columns());
  BitGrid nearly_free = linked_;  // blocked, but within half a cell of free space

  const double reach = occupancy.reach(), free = reach * reach,
               near = (reach - 0.5) * (reach - 0.5);
  occupancy.each_distance_row(fine_ ? 1 : 2, [&](int y, std::span<const double> squares) {
    field.take(y, squares);
    for (int x = 0; fine_ && x <= 2 * columns; ++x) {
      blocked_.set(y, x, squares[x] <= free);
      nearly_free.set(y, x, squares[x] <= free && squares[x] > near);
    }
  });
  field.finish();
  if (fine_) {
    for (int x = 0; x <= 2 * columns; ++x) blocked_.set(0, x), blocked_.set(blocked_.rows() - 1, x);
    find_links(occupancy, nearly_free);
  }
  across_ = stops_of(blocked_, linked_);
  along_ = stops_of(blocked_.transposed(), linked_.transposed());
  find_regions();
}

// A free corner of the square that begins at (x, y), or else that first corner.
Node Lattice::corner_of(int x, int y) const {
  for (const Node corner : {Node{x, y}, Node{x + 1, y}, Node{x, y + 1}, Node{x + 1, y + 1}}) {
    if (!blocked(corner.x, corner.y)) return corner;
  }
  return {x, y};
}

void Lattice::find_links(const Occupancy& occupancy, const BitGrid& nearly_free) {
  const auto link = [&](Node a, Node b, std::optional<Node> side) {
    for (const auto& [from, to] : {std::pair(a, b), std::pair(b, a)}) {
      const Node middle = side.value_or(Node{2 * from.x, 2 * from.y});
      links_.push_back({from.key(), std::int8_t(to.x - from.x), std::int8_t(to.y - from.y),
                        std::int8_t(middle.x - 2 * from.x), std::int8_t(middle.y - 2 * from.y)});
      linked_.set(from.y, from.x);
    }
  };
  for (int y = 1; y + 1 < blocked_.rows(); ++y) {
    check_interrupt();
    for (int i = 0; i < blocked_.words(); ++i) {
      // Sides of squares that are blocked at both ends, and free in between.
      const auto try_sides = [&](Word candidates, int dx, int dy) {
        BitGrid::each_bit(candidates, i, [&](int x) {
          if (!occupancy.free_middle(position({x, y}), position({x + dx, y + dy}))) return;
          link(corner_of(x, y), corner_of(x - dy, y - dx), Node{2 * x + dx, 2 * y + dy});
        });
      };
      try_sides(nearly_free.row(y)[i] & nearly_free.moved_down(y, i), 1, 0);
      try_sides(nearly_free.row(y)[i] & nearly_free.row(y + 1)[i], 0, 1);

      // Squares that are free at two opposite corners only.
      const Word a = blocked_.row(y)[i], b = blocked_.moved_down(y, i);
      const Word c = blocked_.row(y + 1)[i], d = blocked_.moved_down(y + 1, i);
      BitGrid::each_bit((a ^ b) & (a ^ c) & (b ^ d), i, [&](int x) {
        const Node upper = corner_of(x, y);
        link(upper, {2 * x + 1 - upper.x, y + 1}, std::nullopt);
      });
    }
  }
  std::ranges::sort(links_);
}

Point Lattice::way_through(const Occupancy& occupancy, const Link& link) const {
  const Node from = Node::of(link.from);
  if (!link.side_x && !link.side_y) return position(from);
  const int x = 2 * from.x + link.side_x, y = 2 * from.y + link.side_y;
  return occupancy.free_middle(position({x / 2, y / 2}), position({(x + 1) / 2, (y + 1) / 2}))
      .value();
}

std::span<const Lattice::Link> Lattice::links(Node from) const {
  const auto begin = std::ranges::lower_bound(links_, from.key(), {}, &Link::from);
  return {begin,
          std::find_if(begin, links_.end(), [&](const Link& l) { return l.from != from.key(); })};
}

Lattice::Stops Lattice::stops_of(const BitGrid& blocked, const BitGrid& linked) {
  Stops stops = {blocked, blocked};
  for (int y = 1; y + 1 < blocked.rows(); ++y) {
    for (int i = 0; i < blocked.words(); ++i) {
      for (const int side : {y - 1, y + 1}) {
        const Word free = ~blocked.row(side)[i];
        stops.up.row(y)[i] |= (free & blocked.moved_up(side, i)) | linked.row(y)[i];
        stops.down.row(y)[i] |= (free & blocked.moved_down(side, i)) | linked.row(y)[i];
      }
    }
  }
  return stops;
}

// Union-find over runs and links.
void Lattice::find_regions() {
  first_run_.assign(2, 0);
  for (int y = 1; y < blocked_.rows(); ++y) {
    for (int i = 0; i < blocked_.words(); ++i) {
      BitGrid::each_bit(~blocked_.row(y)[i] & blocked_.moved_up(y, i), i, [&](int x) {
        if (x < blocked_.columns()) run_begins_.push_back(static_cast<std::uint16_t>(x));
      });
    }
    first_run_.push_back(static_cast<int>(run_begins_.size()));
  }
  regions_.resize(run_begins_.size() + links_.size());
  std::iota(regions_.begin(), regions_.end(), 0);
  const auto root = [&](int i) {
    while (regions_[i] != i) i = regions_[i] = regions_[regions_[i]];
    return i;
  };
  const auto join = [&](int a, int b) {
    a = root(a), b = root(b);
    regions_[std::max(a, b)] = std::min(a, b);
  };

  for (int y = 1; y + 1 < blocked_.rows(); ++y) {
    for (int a = first_run_[y], b = first_run_[y + 1];
         a < first_run_[y + 1] && b < first_run_[y + 2];) {
      const int a_end = blocked_.next(y, run_begins_[a]);
      const int b_end = blocked_.next(y + 1, run_begins_[b]);
      if (run_begins_[a] < b_end && run_begins_[b] < a_end) join(a, b);
      ++(a_end < b_end ? a : b);
    }
  }
  for (const Link& link : links_) join(run_of(Node::of(link.from)), run_of(link.to()));
  for (int& region : regions_) region = regions_[region];  // a parent comes before its children
}

// A blocked node with links counts as a run of its own.
int Lattice::run_of(Node node) const {
  if (blocked(node.x, node.y)) {
    return static_cast<int>(run_begins_.size() + (links(node).data() - links_.data()));
  }
  const std::uint16_t* runs = run_begins_.data();
  const auto* after =
      std::upper_bound(runs + first_run_[node.y], runs + first_run_[node.y + 1], node.x);
  return static_cast<int>(after - runs) - 1;
}

std::int64_t Lattice::region(Node node) const {
  const bool pocket = blocked(node.x, node.y) && !linked(node.x, node.y);
  return pocket ? -1 - std::int64_t{node.key()} : regions_[run_of(node)];
}

}  // namespace heeler::planning
