// RRT (LaValle 1998) and RRT-Connect (Kuffner and LaValle 2000). Both keep stepping towards a
// sample until they are blocked.
#pragma once

#include "heeler/planning/sampler.hpp"

namespace heeler::planning {

constexpr double kGoalBias = 0.1;

// The goal that this node of the start's tree has reached, or -1.
template <class W>
int goal_at(const Search<W>& search, int node) {
  const double* state = search.trees[0].state(node);
  const int goal = search.goals() == 1 ? 0 : search.trees[1].nearest(state);
  if constexpr (Sizes<W>::kStraight) {
    return std::equal(state, state + search.dims(), search.goal(goal)) ? goal : -1;
  } else {
    return search.world.is_at(state, search.goal(goal)) ? goal : -1;
  }
}

// Whether a new node of the start's tree completes the path. With controls, the node nearest to a
// goal may never be able to get there, so each new one within a step has a try of its own.
template <class W>
bool completes(Search<W>& search, int node) {
  if constexpr (!Sizes<W>::kStraight) {
    const double* state = search.trees[0].state(node);
    const double* goal = search.goal(search.trees[1].nearest(state));
    if (!search.world.is_at(state, goal) && search.world.gap(state, goal) < search.step) {
      node = search.grow(0, node, goal).node;
    }
  }
  const int goal = goal_at(search, node);
  if (goal >= 0) search.finish(node, goal);
  return goal >= 0;
}

template <class W>
void rrt(Search<W>& search, Tracer<W>* tracer) {
  SampleStream samples(search, tracer, 0, GlobalSource<W>{kGoalBias});
  for (;;) {
    const Sample sample = samples.next();
    const int node = search.grow(0, sample);
    if (node != sample.node && completes(search, node)) return;
  }
}

// The smaller tree takes all but one turn in `period`, so one that is shut in gets most samples.
inline int side_for(unsigned turn, unsigned period, std::size_t start_size, std::size_t goal_size) {
  return (goal_size < start_size) != (turn % period == 1);
}

template <class W>
void rrt_connect(Search<W>& search, Tracer<W>* tracer) {
  SampleStream<W, GlobalSource<W>> samples[] = {{search, tracer, 0, {0}}, {search, tracer, 1, {0}}};
  search.result.nodes += search.goals();
  for (unsigned turn = 0;; ++turn) {
    const int side = side_for(turn, W::kTurns, search.trees[0].size(), search.trees[1].size());
    const int other = 1 - side;
    const Sample sample = samples[side].next();
    const int node = search.grow(side, sample);
    if (node == sample.node) continue;
    const double* state = search.trees[side].state(node);
    const int near = search.trees[other].nearest(state);
    const auto [met, arrived] =
        W::kJoinsAtOnce ? search.join(other, near, state) : search.grow(other, near, state);
    if (arrived) return side ? search.finish(met, node) : search.finish(node, met);
  }
}

}  // namespace heeler::planning
