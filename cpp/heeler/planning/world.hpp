// A space to plan in.
#pragma once

#include <string>
#include <vector>

#include "heeler/planning/request.hpp"

namespace heeler::planning {

// The planners are templates, so that a world's small functions are inlined in their loops. A
// world `W` passes itself to `solve` in solve.hpp, and offers:
//
//   kDims, kKeyDims        the numbers in a state and in its key, or 0 for `dims()` of each
//   kControls              more numbers that a node keeps of its motion; with 0, edges are straight
//   kTicks                 how many samples may pass between two looks at the clock
//   kFeatures              the names of its own features
//   kHasClearance          whether the first of those is "excess", which the two rules need
//   key(state, floats)     a point whose Euclidean distances say which states are near
//   draw(stream, state)    a uniform state, in free space if that is cheap to tell
//   admits(state)          whether `draw` could give this state
//   describe(nodes, targets, rows)    its features, from a batch of keys
//
// With straight edges:
//   kEdgesAtOnce, free_edges(states, edges)     how many edges of a chain are free, from its start
//   kFirstEdges                     how many of a line's edges to ask about at first
//   surely_blocked(edges, lanes)    with kScreens: bits for those that a quick look finds blocked
//   kTurns                          RRT-Connect's larger tree gets one in this many
//   kJoinsAtOnce                    whether its trees try to join by one edge, and not in steps
// With kSteers, a batch of samples stays in rows of keys, and these replace two of the above:
//   draw_keys(stream, keys), state_at(keys, lane, state)
//   kStuck                                            the failures that make a node stuck
//   steer_keys(nodes, targets, failures, step)        moves the targets to suit their nodes
//   surely_blocked(nodes, targets, step, lanes)       looks at the first step towards each
// With controls:
//   steer(from, target, stream, to)             false if the motion is not allowed
//   gap(a, b), is_at(state, goal)
class World {
 public:
  static constexpr bool kScreens = false, kSteers = false, kJoinsAtOnce = false;
  static constexpr int kFirstEdges = 1, kTurns = 4;

  virtual ~World() = default;

  virtual int dims() const = 0;
  // The numbers in each row of a path.
  virtual int width() const { return dims(); }
  virtual std::vector<std::string> features() const = 0;
  virtual double default_step() const = 0;

  // The user's units in one unit of the planners' states, and a key's units in one of those.
  double unit() const { return 1; }
  double key_scale() const { return 1; }

  // Brings a state near the world into it, where that is easy.
  void confine(double*) const {}

  // Why a path cannot begin or end at this finite state, or nothing if it can.
  virtual std::string fault(const double* state) const = 0;

  // The start and the goals must have no fault.
  virtual Result plan(const Query& query, const Options& options) const = 0;
};

}  // namespace heeler::planning
