// Runs a planner on a world of any type. world.hpp lists what that type must offer.
#pragma once

#include <optional>
#include <stdexcept>

#include "heeler/planning/est.hpp"
#include "heeler/planning/rrt_star.hpp"
#include "heeler/planning/shorten.hpp"

namespace heeler::planning {

template <class W>
void run_planner(Search<W>& search, Tracer<W>* tracer) {
  const Planner planner = search.options.planner;
  // A straight edge to the nearest goal is the best of all paths.
  const double* start = search.query.start.data();
  const int goal = search.trees[1].nearest(start);
  if constexpr (Sizes<W>::kStraight) {
    if (search.edge_is_free(start, search.goal(goal))) return search.finish(0, goal);
  } else if (search.world.is_at(start, search.goal(goal))) {
    return search.finish(0, goal);
  }
  if (planner == Planner::rrt) return rrt(search, tracer);
  if (planner == Planner::est) return est(search, tracer);
  if constexpr (Sizes<W>::kStraight) {
    if (planner == Planner::rrt_connect) return rrt_connect(search, tracer);
    if (planner == Planner::rrt_star) return rrt_star(search, tracer);
  }
  throw std::invalid_argument("the planner does not fit this world");
}

template <class W>
void sample_path(const W& world, const Query& query, const Options& options, Deadline& deadline,
                 Result& result) {
  if (options.sampler.kind == Sampler::Kind::network &&
      options.sampler.widths[0] != kFeatureCount<W>) {
    throw std::invalid_argument("the network does not fit this world");
  }
  Search<W> search(world, query, options, deadline, result);
  std::optional<Tracer<W>> tracer;
  if (options.keep_trace) tracer.emplace(search);
  try {
    run_planner(search, tracer ? &*tracer : nullptr);
  } catch (const GiveUp& reason) {
    result.outcome = reason.outcome;
  }
  if (tracer) tracer->close();
  if (!options.keep_trees) return;
  result.trees.push_back(search.trees[0].kept());
  if (search.trees[1].size() > search.goals()) result.trees.push_back(search.trees[1].kept());
}

// `find(deadline, result)` looks for a path, which is then shortened.
template <class W, class Find>
Result solve_with(const W& world, const Options& options, const Find& find) {
  Result result;
  Deadline deadline(options.time_limit, W::kTicks);
  find(deadline, result);
  if constexpr (Sizes<W>::kStraight) {
    if (result.outcome == Outcome::solved) {
      deadline.lift();
      if (result.path.size() == static_cast<std::size_t>(world.dims())) {
        const States only = result.path;  // the start is the goal
        result.path.insert(result.path.end(), only.begin(), only.end());
      }
      if (options.shorten || options.planner == Planner::grid_search) {
        Shortener<W> shortener(world, deadline, result.path);
        shortener.skip_states();
        // The lattice's bends are at corners already.
        if (options.shorten) shortener.pull_tight(options.planner == Planner::grid_search ? 1 : 8);
      }
    }
  }
  result.seconds = deadline.seconds();
  return result;
}

template <class W>
Result solve(const W& world, const Query& query, const Options& options) {
  return solve_with(world, options, [&](Deadline& deadline, Result& result) {
    sample_path(world, query, options, deadline, result);
  });
}

}  // namespace heeler::planning
