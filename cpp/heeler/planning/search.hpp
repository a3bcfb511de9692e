// What the sampling planners share: their trees, their counts, and the ways to grow a tree.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "heeler/core/isa.hpp"
#include "heeler/core/point_index.hpp"
#include "heeler/core/random.hpp"
#include "heeler/planning/deadline.hpp"
#include "heeler/planning/kernels.hpp"
#include "heeler/planning/request.hpp"

namespace heeler::planning {

HEELER_INLINE double distance(const double* a, const double* b, int dims) {
  double sum = 0;
  for (int i = 0; i < dims; ++i) sum += (a[i] - b[i]) * (a[i] - b[i]);
  return std::sqrt(sum);
}

HEELER_INLINE void interpolate(const double* a, const double* b, double t, int dims, double* out) {
  for (int i = 0; i < dims; ++i) out[i] = a[i] + t * (b[i] - a[i]);
}

// Brings a coordinate within its bounds by a mirror at each, so that states do not pile up on them.
inline double mirrored(double value, double low, double high) {
  return std::clamp(2 * std::clamp(value, low, high) - value, low, high);
}

// The sizes of a world's states, as constants where they can be.
template <class W>
struct Sizes {
  static constexpr bool kStraight = W::kControls == 0;
  static constexpr int kMaxWidth = W::kDims ? W::kDims + W::kControls : kMaxDims;
  static constexpr int kMaxKey = W::kDims ? W::kKeyDims : kMaxDims;

  const W& world;

  int dims() const { return W::kDims ? W::kDims : world.dims(); }
  int width() const { return dims() + W::kControls; }
  int key_dims() const { return W::kDims ? W::kKeyDims : world.dims(); }

  // The world's word on one straight edge.
  HEELER_INLINE bool is_clear(const double* a, const double* b) const {
    double chain[2 * kMaxWidth];
    std::copy_n(b, dims(), std::copy_n(a, dims(), chain));
    return world.free_edges(chain, 1);
  }
};

template <class W>
class Tree : public Sizes<W> {
 public:
  struct Node {
    int parent;      // -1 at a root
    int grown_from;  // its first parent, which RRT* may replace
    float failures = 0;
  };

  Tree(const W& world, const Kernels& kernels)
      : Sizes<W>{world}, kernels_(kernels), index_(this->key_dims()) {
    nodes.reserve(256);
    states_.reserve(256 * this->width());
  }

  int size() const { return static_cast<int>(nodes.size()); }
  const double* state(std::size_t node) const { return &states_[node * this->width()]; }
  const PointIndex& index() const { return index_; }

  // `state` must not lie in this tree.
  HEELER_INLINE int add(const double* state, int parent) {
    float key[Sizes<W>::kMaxKey];
    this->world.key(state, key);
    index_.add(key);
    for (int i = 0; i < this->width(); ++i) states_.push_back(state[i]);
    nodes.push_back({parent, parent});
    return size() - 1;
  }

  HEELER_INLINE int nearest(const double* state) const {
    float key[Sizes<W>::kMaxKey];
    this->world.key(state, key);
    return kernels_.nearest(index_.view(), key);
  }

  KeptTree kept() const {
    KeptTree tree = {states_, {}};
    for (const Node& node : nodes) tree.parents.push_back(node.parent);
    return tree;
  }

  std::vector<Node> nodes;

 private:
  const Kernels& kernels_;
  States states_;
  PointIndex index_;
};

struct Sample {
  int node;
  const double* target;
  bool blocked;  // known to be, at its first step
};

// Tree 0 grows from the start, and tree 1 from the goals.
template <class W>
class Search : public Sizes<W> {
 public:
  using Sizes<W>::world, Sizes<W>::dims, Sizes<W>::width;

  Search(const W& in, const Query& asked, const Options& how, Deadline& clock, Result& answer)
      : Sizes<W>{in},
        query(asked),
        options(how),
        step((how.step ? how.step : in.default_step()) / in.unit()),
        deadline(clock),
        result(answer),
        stream{derive(asked.seed, 0)} {
    const auto plant = [&](int side, const double* state) {
      double root[Sizes<W>::kMaxWidth] = {};
      std::copy_n(state, dims(), root);
      trees[side].add(root, -1);
    };
    plant(0, query.start.data());
    for (int i = 0; i < goals(); ++i) plant(1, goal(i));
    result.nodes = 1;
  }

  int goals() const { return static_cast<int>(query.goals.size()) / dims(); }
  const double* goal(std::size_t i) const { return &query.goals[i * dims()]; }
  double key_step() const { return step * world.key_scale(); }
  std::int64_t cost() const { return result.nodes + result.colliding_edges; }

  int add(int side, const double* state, int parent) {
    if (result.nodes >= options.max_nodes) throw GiveUp{Outcome::max_nodes};
    ++result.nodes;
    return trees[side].add(state, parent);
  }

  HEELER_INLINE bool edge_is_free(const double* a, const double* b) {
    return count_edges(this->is_clear(a, b), 1);
  }

  // Goes this share of the way, and says whether that is all of it.
  HEELER_INLINE bool step_towards(const double* from, const double* target, double share,
                                  double* end) const {
    const bool whole = share > 1 - 1e-9;
    whole ? void(std::copy_n(target, dims(), end)) : interpolate(from, target, share, dims(), end);
    return whole;
  }

  struct Growth {
    int node;      // the last one added, or else the one that it began at
    bool arrived;  // at the target
  };

  // The last node that it adds, or else the sample's own.
  HEELER_INLINE int grow(int side, const Sample& sample) {
    if (!W::kScreens || !sample.blocked) return grow(side, sample.node, sample.target).node;
    count_edges(0, 1);
    ++trees[side].nodes[sample.node].failures;
    return sample.node;
  }

  // Keeps stepping towards the target until it is blocked. With controls, it takes one step.
  HEELER_INLINE Growth grow(int side, int node, const double* target) {
    Tree<W>& tree = trees[side];
    if constexpr (!Sizes<W>::kStraight) {
      double end[Sizes<W>::kMaxWidth];
      if (count_edges(world.steer(tree.state(node), target, stream, end), 1)) {
        return {add(side, end, node), false};
      }
    } else {
      double from[Sizes<W>::kMaxWidth], chain[(W::kEdgesAtOnce + 1) * Sizes<W>::kMaxWidth];
      std::copy_n(tree.state(node), dims(), from);
      const double length = distance(from, target, dims()), stride = step / length;
      if (length == 0) return {node, true};
      // A world that likes batches gets ever longer ones, as most lines are blocked early.
      for (int taken = 0, batch = W::kFirstEdges;; batch = std::min(4 * batch, W::kEdgesAtOnce)) {
        std::copy_n(tree.state(node), dims(), chain);
        int edges = 0;
        bool whole = false;
        while (edges < batch && !whole) {
          whole = step_towards(from, target, ++taken * stride, chain + ++edges * dims());
        }
        const int free = world.free_edges(chain, edges);
        const bool all = count_edges(free, edges);
        for (int i = 1; i <= free; ++i) node = add(side, chain + i * dims(), node);
        if (!all) break;
        if (whole) return {node, true};
      }
    }
    ++tree.nodes[node].failures;
    return {node, false};
  }

  // Adds no node, and so is cheap where a blocked edge is found sooner than where it is blocked.
  HEELER_INLINE Growth join(int side, int node, const double* target) {
    return {node, edge_is_free(target, trees[side].state(node))};
  }

  // The path runs from the start to `node`, and from node `other` of the goals' tree to its root.
  void finish(int node, int other) {
    ends = {node, other};
    const auto append = [&](int side, int at) {
      const double* state = trees[side].state(at);
      States& path = result.path;
      if (path.empty() || !std::equal(state, state + width(), path.end() - width())) {
        path.insert(path.end(), state, state + width());
      }
    };
    std::vector<int> back;
    back.reserve(64);
    for (; node >= 0; node = trees[0].nodes[node].parent) back.push_back(node);
    result.path.reserve((back.size() + 16) * width());
    std::for_each(back.rbegin(), back.rend(), [&](int at) { append(0, at); });
    for (; other >= 0; other = trees[1].nodes[other].parent) {
      if (Sizes<W>::kStraight) append(1, other);
      result.goal = other;
    }
    result.outcome = Outcome::solved;
  }

  const Query& query;
  const Options& options;
  const double step;
  Deadline& deadline;
  Result& result;
  Stream stream;
  const Kernels& kernels = current_kernels<Kernels>();
  std::array<Tree<W>, 2> trees = {Tree<W>(world, kernels), Tree<W>(world, kernels)};
  std::array<int, 2> ends = {-1, -1};  // of the path, in each tree

 private:
  // Checking stops at the first edge that is not free.
  HEELER_INLINE bool count_edges(int free, int asked) {
    result.edge_checks += std::min(free + 1, asked);
    result.colliding_edges += free < asked;
    deadline.tick();
    return free == asked;
  }
};

}  // namespace heeler::planning
