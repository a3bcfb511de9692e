#include "heeler/planning/grid_search.hpp"

#include <functional>
#include <stdexcept>

#include "heeler/core/numbering.hpp"

namespace heeler::planning {
namespace {

int sign(int value) { return (value > 0) - (value < 0); }

// Whole numbers keep ties exact. 41 / 29 is the square root of 2, to 0.03%.
using Cost = std::uint32_t;
Cost octile(Node a, Node b) {
  const int dx = std::abs(a.x - b.x), dy = std::abs(a.y - b.y);
  return 29 * std::max(dx, dy) + 12 * std::min(dx, dy);
}

// It runs from all the goals to the start, so that it has one target.
class JumpSearch {
 public:
  // A jump goes diagonally first and then straight.
  enum class Way : std::uint8_t { from_goal, by_link, diagonal, east, west, south, north };

  struct Visit {
    std::uint32_t key;
    int parent;  // from a goal, -1 - its index
    Cost cost;
    Way way;
    bool closed;
  };

  JumpSearch(const Lattice& lattice, Node target) : lattice_(lattice), target_(target) {
    visits_.reserve(64);
    open_.reserve(64);
  }

  const std::vector<Visit>& visits() const { return visits_; }

  void add_goal(Node node, int index) { offer(node, -1 - index, 0, Way::from_goal); }

  // The target's visit. It must be connected to a goal.
  int run(std::size_t max_nodes, Deadline& deadline) {
    while (!open_.empty()) {
      std::ranges::pop_heap(open_, std::greater{});
      current_ = static_cast<int>(open_.back() & 0xffffffff);
      open_.pop_back();
      if (std::exchange(visits_[current_].closed, true)) continue;
      origin_ = Node::of(visits_[current_].key);
      if (origin_ == target_) return current_;
      if (visits_.size() > max_nodes) throw GiveUp{Outcome::max_nodes};
      deadline.tick(4);
      expand(visits_[current_].way);
    }
    throw std::logic_error("grid_search lost a goal that is connected to the start");
  }

 private:
  void offer(Node node, int parent, Cost cost, Way way) {
    const Visit visit = {node.key(), parent, cost, way, false};
    const std::size_t i = numbering_.number(visit.key);
    if (i == visits_.size()) {
      // Room that is never used takes no memory, and a late copy would take twice as much.
      if (i == visits_.capacity() && i >= 1 << 16) visits_.reserve(16 * i);
      visits_.push_back(visit);
    } else if (cost < visits_[i].cost) {
      visits_[i] = visit;
    } else {
      return;
    }
    // The slight weight breaks ties in favour of nodes near the target.
    const Cost left = octile(node, target_);
    open_.push_back(std::uint64_t{cost + left + left / 256} << 32 | i);
    std::ranges::push_heap(open_, std::greater{});
  }

  void reach(Node node, Way way) {
    offer(node, current_, visits_[current_].cost + octile(origin_, node), way);
  }

  void expand(Way way) {
    if (lattice_.linked(origin_.x, origin_.y)) {
      for (const auto& link : lattice_.links(origin_)) reach(link.to(), Way::by_link);
      if (lattice_.blocked(origin_.x, origin_.y)) return;
    }
    if (way == Way::east) return carry_on<1, 0>();
    if (way == Way::west) return carry_on<-1, 0>();
    if (way == Way::south) return carry_on<0, 1>();
    if (way == Way::north) return carry_on<0, -1>();
    if (way == Way::diagonal) return;  // the jump that found it went on past it
    straight<1, 0>(origin_), straight<-1, 0>(origin_);
    straight<0, 1>(origin_), straight<0, -1>(origin_);
    diagonal<1, 1>(), diagonal<1, -1>(), diagonal<-1, 1>(), diagonal<-1, -1>();
  }

  // Straight on, and round each corner that has just been passed.
  template <int dx, int dy>
  void carry_on() {
    straight<dx, dy>(origin_);
    if (lattice_.blocked(origin_.x - dx + dy, origin_.y - dy + dx)) {
      straight<dy, dx>(origin_), diagonal<dx + dy, dy + dx>();
    }
    if (lattice_.blocked(origin_.x - dx - dy, origin_.y - dy - dx)) {
      straight<-dy, -dx>(origin_), diagonal<dx - dy, dy - dx>();
    }
  }

  template <int dx, int dy>
  void straight(Node from) {
    constexpr Way kWay = dx > 0 ? Way::east : dx < 0 ? Way::west : dy > 0 ? Way::south : Way::north;
    const Node stop = lattice_.next_stop<dx, dy>(from);
    if (dx ? from.y == target_.y : from.x == target_.x) {
      const auto ahead = [&](Node node) { return (node.x - from.x) * dx + (node.y - from.y) * dy; };
      if (ahead(target_) > 0 && ahead(target_) < ahead(stop)) return reach(target_, kWay);
    }
    if (!lattice_.blocked(stop.x, stop.y)) reach(stop, kWay);
  }

  template <int dx, int dy>
  void diagonal() {
    for (auto [x, y] = origin_; !(lattice_.blocked(x + dx, y) || lattice_.blocked(x, y + dy) ||
                                  lattice_.blocked(x + dx, y + dy));) {
      const Node node = {x += dx, y += dy};
      if (node == target_ || lattice_.linked(x, y)) reach(node, Way::diagonal);
      straight<dx, 0>(node), straight<0, dy>(node);
    }
  }

  const Lattice& lattice_;
  Node target_, origin_ = {};
  int current_ = 0;
  Numbering numbering_;
  std::vector<Visit> visits_;
  std::vector<std::uint64_t> open_;  // a heap of estimates, each with its visit
};

class PathWriter {
 public:
  PathWriter(const Occupancy& occupancy, States& path) : occupancy_(occupancy), path_(path) {}

  void go_to(Point p) {
    if (path_.empty() || last().x != p.x || last().y != p.y) path_.insert(path_.end(), {p.x, p.y});
  }

  // To a point of the same square of the lattice, round the walls that bulge into it. There is a
  // way within the rectangle of the two points, so halving that rectangle finds one.
  void thread_to(Point p) {
    const Point from = last(), half = {(from.x + p.x) / 2, (from.y + p.y) / 2};
    if (occupancy_.clear(from, p)) return go_to(p);
    const Point low = {std::min(from.x, p.x), std::min(from.y, p.y)};
    const Point high = {std::max(from.x, p.x), std::max(from.y, p.y)};
    const auto middle = high.x - low.x > high.y - low.y
                            ? occupancy_.free_middle({half.x, low.y}, {half.x, high.y})
                            : occupancy_.free_middle({low.x, half.y}, {high.x, half.y});
    if (!middle) throw std::logic_error("grid_search lost its way through a gap");
    thread_to(*middle);
    thread_to(p);
  }

 private:
  Point last() const { return {path_.end()[-2], path_.back()}; }

  const Occupancy& occupancy_;
  States& path_;
};

// Where a jump turns from diagonal to straight.
Node bend(Node from, Node to) {
  const int dx = to.x - from.x, dy = to.y - from.y, steps = std::min(std::abs(dx), std::abs(dy));
  return {from.x + steps * sign(dx), from.y + steps * sign(dy)};
}

KeptTree tree_of(const Lattice& lattice, const std::vector<JumpSearch::Visit>& visits) {
  KeptTree tree;
  const auto add = [&](Node node, int parent) {
    const Point p = lattice.position(node);
    tree.states.insert(tree.states.end(), {p.x, p.y});
    tree.parents.push_back(parent);
  };
  for (const auto& visit : visits) {
    const Node node = Node::of(visit.key);
    const bool root = visit.parent < 0;
    add(root ? node : bend(Node::of(visits[visit.parent].key), node),
        root ? -1 : 2 * visit.parent + 1);
    add(node, static_cast<int>(tree.parents.size()) - 1);
  }
  return tree;
}

}  // namespace

void grid_search(const Occupancy& occupancy, const Lattice& lattice, const Query& query,
                 const Options& options, Deadline& deadline, Result& result) {
  const Point start = {query.start[0], query.start[1]};
  const auto goal = [&](int i) { return Point{query.goals[2 * i], query.goals[2 * i + 1]}; };
  const Node target = lattice.node_for(start);
  JumpSearch search(lattice, target);
  for (int i = 0; i < static_cast<int>(query.goals.size() / 2); ++i) {
    const Node node = lattice.node_for(goal(i));
    if (lattice.connected(node, target)) search.add_goal(node, i);
  }
  const auto& visits = search.visits();
  if (visits.empty()) return;
  int at = search.run(options.max_nodes, deadline);

  result.path.reserve(64);
  PathWriter path(occupancy, result.path);
  path.go_to(start);
  for (; at >= 0; at = visits[at].parent) {
    const Node node = Node::of(visits[at].key);
    if (!lattice.blocked(node.x, node.y)) {
      const bool after_gap = node == target || lattice.linked(node.x, node.y);
      after_gap ? path.thread_to(lattice.position(node)) : path.go_to(lattice.position(node));
    }
    if (visits[at].parent < 0) continue;
    const Node next = Node::of(visits[visits[at].parent].key);
    if (visits[at].way == JumpSearch::Way::by_link) {
      const auto links = lattice.links(node);
      path.thread_to(
          lattice.way_through(occupancy, *std::ranges::find(links, next, &Lattice::Link::to)));
    } else {
      path.go_to(lattice.position(bend(next, node)));
    }
  }
  result.goal = -1 - at;
  path.thread_to(goal(result.goal));
  result.outcome = Outcome::solved;
  result.nodes = static_cast<std::int64_t>(visits.size());
  if (options.keep_trees) result.trees.push_back(tree_of(lattice, visits));
}

}  // namespace heeler::planning
