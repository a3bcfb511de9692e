// What a planner is asked, and what it answers.
#pragma once

#include <cstdint>
#include <vector>

#include "heeler/core/point_view.hpp"

namespace heeler::planning {

constexpr int kMaxDims = kMaxPointDims;

// States, one after another.
using States = std::vector<double>;

enum class Planner { rrt, rrt_connect, est, rrt_star, grid_search };

struct Sampler {
  enum class Kind { uniform, dynamic_domain, ball_tree, network } kind = Kind::uniform;
  double threshold = 0;  // of the two rules: in the world's units, or NaN for the default
  // Of the network: the inputs and then each layer's outputs; and each output's bias and weights.
  std::vector<int> widths;
  std::vector<float> weights;
  std::int64_t onset = 0;  // all samples before this one are accepted unseen
};

struct Options {
  Planner planner;
  Sampler sampler;
  double step;  // in the world's units, or 0 for its default
  bool shorten;
  double time_limit;
  std::int64_t max_samples, max_nodes;
  std::int64_t refine;  // samples that RRT* draws after its first path
  bool keep_trees, keep_trace;
};

struct Query {
  States start, goals;
  std::uint64_t seed;
};

// The sampler's decisions: all that accepted, and a share of those that rejected.
struct Trace {
  struct Decision {
    float weight;  // how many decisions it stands for
    float chance, accepted, on_path, excess;
    float cost, seconds;          // that acting on it took
    float samples, draw_seconds;  // that went into finding it
  };
  std::vector<Decision> decisions;
  std::vector<float> inputs;  // of the network
  States targets;
};

struct KeptTree {
  States states;
  std::vector<int> parents;  // -1 at a root
};

enum class Outcome { solved, unreachable, time_limit, max_samples, max_nodes };

struct Result {
  Outcome outcome = Outcome::unreachable;
  States path;  // with dynamics, each state is followed by the control that led to it
  int goal = -1;
  std::int64_t samples = 0, rejected = 0, nodes = 0, edge_checks = 0, colliding_edges = 0;
  double seconds = 0;
  std::vector<KeptTree> trees;
  Trace trace;
};

}  // namespace heeler::planning
