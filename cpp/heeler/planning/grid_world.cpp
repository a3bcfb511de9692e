#include "heeler/planning/grid_world.hpp"

#include <sstream>

#include "heeler/planning/grid_search.hpp"
#include "heeler/planning/solve.hpp"

namespace heeler::planning {

GridWorld::GridWorld(const bool* blocked, int rows, int columns, double radius, Frame frame)
    : rows_(rows),
      columns_(columns),
      frame_(frame),
      occupancy_(blocked, rows, columns, radius / frame.resolution),
      field_(occupancy_),
      lattice_(occupancy_, field_) {
  find_patches();
}

// On a large map a patch has many cells, which keeps the list short.
void GridWorld::find_patches() {
  int side = 1;
  while (static_cast<std::int64_t>(rows_ / side) * (columns_ / side) > 1 << 19) side *= 2;
  patch_unit_ = side * 0x1p-16;
  double cells = 0, clearance = 0;
  for (int top = 0; top < rows_; top += side) {
    for (int left = 0; left < columns_; left += side) {
      const double before = cells;
      for (int y = top; y < std::min(top + side, rows_); ++y) {
        for (int x = left; x < std::min(left + side, columns_); ++x) {
          const Field::Code code = field_.at(y * columns_ + x);
          cells += !Field::is_closed(code);
          clearance += std::max(field_.clearance(code), 0.f);
        }
      }
      if (cells > before) patches_.push_back(Node{left, top}.key());
    }
  }
  // Long strides cross open maps, but would nearly all be blocked in a maze.
  default_step_ = std::max(std::min(std::sqrt(cells) / 7 - 3, 6 * clearance / (cells + 1)), 4.0);
}

std::vector<std::string> GridWorld::features() const { return feature_names<GridWorld>(); }

double GridWorld::wall_distance(const double* state) const {
  const Point p = frame_.to_cells(state);
  return occupancy_.on_map(p) ? occupancy_.distance(p) * unit() : 0;
}

bool GridWorld::connects(const double* a, const double* b) const {
  return fault(a).empty() && fault(b).empty() &&
         lattice_.connected(lattice_.node_for(frame_.to_cells(a)),
                            lattice_.node_for(frame_.to_cells(b)));
}

std::string GridWorld::fault(const double* state) const {
  const Point p = frame_.to_cells(state);
  const double in_cells[] = {p.x, p.y};
  const bool on_map = occupancy_.on_map(p);
  if (on_map && (field_.least_clearance(field_.at(in_cells)) > 0 ||
                 occupancy_.distance(p) > occupancy_.reach())) {
    return {};
  }
  std::ostringstream text;
  text.precision(9);
  if (!on_map) {
    text << "is off the map, whose corners are";
    for (const int i : {0, 1, 3, 2}) {
      double corner[] = {1.0 * (i % 2) * columns_, 1.0 * (i / 2) * rows_};
      frame_.from_cells(corner);
      text << " (" << corner[0] << ", " << corner[1] << ")";
    }
  } else if (occupancy_.bordered().get(int(p.y) + 1, int(p.x) + 1)) {
    text << "is in a blocked or unknown cell: row " << int(p.y) << ", column " << int(p.x);
  } else if (occupancy_.radius() == 0) {
    text << "touches a blocked cell or the border. The centre of its cell is ";
    double centre[] = {int(p.x) + 0.5, int(p.y) + 0.5};
    frame_.from_cells(centre);
    text << "(" << centre[0] << ", " << centre[1] << ")";
  } else {
    text << "is " << wall_distance(state)
         << " from a blocked cell or the border, and the radius is "
         << occupancy_.radius() * unit();
  }
  return text.str();
}

void GridWorld::search_lattice(const Query& query, const Options& options, Deadline& deadline,
                               Result& result) const {
  const double *start = query.start.data(), *goal = query.goals.data();
  for (std::size_t i = 2; i < query.goals.size(); i += 2) {
    if (distance(start, &query.goals[i], 2) < distance(start, goal, 2)) goal = &query.goals[i];
  }
  if (occupancy_.clear({start[0], start[1]}, {goal[0], goal[1]})) {
    result.path = {start[0], start[1], goal[0], goal[1]};
    result.outcome = Outcome::solved;
    result.goal = static_cast<int>(goal - query.goals.data()) / 2;
    return;
  }
  try {
    grid_search(occupancy_, lattice_, query, options, deadline, result);
  } catch (const GiveUp& reason) {
    result.outcome = reason.outcome;
  }
}

Result GridWorld::plan(const Query& asked, const Options& options) const {
  Query query = asked;
  for (States* states : {&query.start, &query.goals}) {
    for (std::size_t i = 0; i < states->size(); i += 2) {
      const Point p = frame_.to_cells(&(*states)[i]);
      (*states)[i] = p.x, (*states)[i + 1] = p.y;
    }
  }
  Result result = options.planner != Planner::grid_search
                      ? solve(*this, query, options)
                      : solve_with(*this, options, [&](Deadline& deadline, Result& found) {
                          search_lattice(query, options, deadline, found);
                        });
  const auto convert = [&](States& states) {
    for (std::size_t i = 0; i < states.size(); i += 2) frame_.from_cells(&states[i]);
  };
  convert(result.path);
  convert(result.trace.targets);
  for (KeptTree& tree : result.trees) convert(tree.states);
  if (result.outcome == Outcome::solved) {
    std::copy_n(asked.start.begin(), 2, result.path.begin());
    std::copy_n(asked.goals.begin() + 2 * result.goal, 2, result.path.end() - 2);
  }
  return result;
}

}  // namespace heeler::planning
