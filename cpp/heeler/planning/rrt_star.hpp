// RRT* with k nearest neighbours (Karaman and Frazzoli 2011). The sampler leads it to a first path.
// It then refines that with uniform samples, skipping those that cannot lie on a shorter path.
#pragma once

#include <numbers>

#include "heeler/planning/rrt.hpp"

namespace heeler::planning {

// Keeps each node of the start's tree on the shortest branch that its neighbours offer.
template <class W>
class Rewiring {
 public:
  explicit Rewiring(Search<W>& search)
      : search_(search), tree_(search.trees[0]), branches_{{0, -1, -1, 1}} {}

  double length_to(int node) const { return branches_[node].length; }

  // Takes in the nodes that were added since the last call.
  void update() {
    const int first = static_cast<int>(branches_.size());
    for (int node = first; node < tree_.size(); ++node) {
      const Branch parent = branches_[tree_.nodes[node].parent];
      branches_.push_back({parent.length + gap(node, tree_.nodes[node].parent), -1,
                           parent.first_child, parent.crowd});
      branches_[tree_.nodes[node].parent].first_child = node;
    }
    for (int node = first; node < tree_.size(); ++node) improve(node);
  }

 private:
  struct Branch {
    double length;
    int first_child, next_sibling;
    float crowd;  // the squared distance within which it had its k neighbours
  };
  struct Offer {
    double length, gap;
    int node;
  };

  double gap(int a, int b) const {
    return distance(tree_.state(a), tree_.state(b), search_.dims());
  }

  void find_neighbours(int node) {
    const double wanted = std::numbers::e * (1 + 1.0 / search_.dims()) * std::log(tree_.size());
    const int k = std::min(static_cast<int>(wanted) + 2, tree_.size());
    float key[Sizes<W>::kMaxKey];
    search_.world.key(tree_.state(node), key);
    found_.resize(tree_.size());
    int count = 0;
    float& bound = branches_[node].crowd;
    for (bound = bound * 1.2f + 1e-12f;; bound *= 2) {
      count = search_.kernels.within(tree_.index().view(), key, bound, found_.data());
      if (count >= k) break;
    }
    std::ranges::nth_element(found_.begin(), found_.begin() + k - 1, found_.begin() + count, {},
                             [](Neighbour n) { return std::pair(n.squared, n.number); });
    bound = found_[k - 1].squared;
    offers_.clear();
    for (int i = 0; i < k; ++i) {
      const int other = found_[i].number;
      const double apart = gap(node, other);
      offers_.push_back({length_to(other) + apart, apart, other});
    }
  }

  void improve(int node) {
    search_.deadline.tick(kBatch);
    find_neighbours(node);
    const auto edge_is_free = [&](int other) {
      return search_.edge_is_free(tree_.state(other), tree_.state(node));
    };
    // The best offers are tried first, so few edges are checked.
    for (;;) {
      Offer& best = *std::ranges::min_element(offers_, {}, &Offer::length);
      if (best.length >= length_to(node) * kGain) break;
      if (edge_is_free(best.node)) {
        reattach(node, best.node, best.length);
        break;
      }
      best.length = best.gap = __builtin_huge_val();
    }
    for (const Offer& offer : offers_) {
      const double length = length_to(node) + offer.gap;
      if (length < length_to(offer.node) * kGain && edge_is_free(offer.node)) {
        reattach(offer.node, node, length);
      }
    }
  }

  void reattach(int node, int parent, double length) {
    int* link = &branches_[std::exchange(tree_.nodes[node].parent, parent)].first_child;
    while (*link != node) link = &branches_[*link].next_sibling;
    *link = branches_[node].next_sibling;
    branches_[node].next_sibling = std::exchange(branches_[parent].first_child, node);

    const double change = length - length_to(node);
    for (waiting_.assign(1, node); !waiting_.empty();) {
      Branch& branch = branches_[waiting_.back()];
      waiting_.pop_back();
      branch.length += change;
      for (int child = branch.first_child; child >= 0; child = branches_[child].next_sibling) {
        waiting_.push_back(child);
      }
    }
  }

  // A gain within rounding could make a node its own ancestor.
  static constexpr double kGain = 1 - 1e-9;

  Search<W>& search_;
  Tree<W>& tree_;
  std::vector<Branch> branches_;
  std::vector<Neighbour> found_;
  std::vector<Offer> offers_;
  std::vector<int> waiting_;
};

template <class W>
void rrt_star(Search<W>& search, Tracer<W>* tracer) {
  SampleStream samples(search, tracer, 0, GlobalSource<W>{kGoalBias});
  Rewiring<W> rewiring(search);
  std::vector<int> ends;  // the nodes at goals
  const auto best_end = [&] {
    return std::ranges::min(ends, {}, [&](int node) { return rewiring.length_to(node); });
  };
  const auto could_help = [&](const double* state) {
    const double* goal = search.goal(search.goals() == 1 ? 0 : search.trees[1].nearest(state));
    return distance(search.query.start.data(), state, search.dims()) +
               distance(state, goal, search.dims()) <
           rewiring.length_to(best_end());
  };

  try {
    for (std::int64_t first_path = 0;
         ends.empty() || search.result.samples - first_path < search.options.refine;) {
      const Sample sample = samples.next();
      if (!ends.empty() && !could_help(sample.target)) continue;
      const int node = search.grow(0, sample);
      rewiring.update();
      if (node == sample.node || goal_at(search, node) < 0) continue;
      if (ends.empty()) first_path = search.result.samples;
      ends.push_back(node);
      samples.stop_rejecting();
    }
  } catch (const GiveUp&) {
    if (ends.empty()) throw;
  }
  search.finish(best_end(), goal_at(search, best_end()));
}

}  // namespace heeler::planning
