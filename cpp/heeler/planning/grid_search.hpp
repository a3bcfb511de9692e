// A* with Harabor and Grastien's jump points, on a lattice.
#pragma once

#include "heeler/planning/deadline.hpp"
#include "heeler/planning/lattice.hpp"
#include "heeler/planning/request.hpp"

namespace heeler::planning {

// Finds the lattice's shortest path to any of the goals, if there is one.
void grid_search(const Occupancy& occupancy, const Lattice& lattice, const Query& query,
                 const Options& options, Deadline& deadline, Result& result);

}  // namespace heeler::planning
