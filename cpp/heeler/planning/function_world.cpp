#include "heeler/planning/function_world.hpp"

#include <sstream>

#include "heeler/planning/solve.hpp"

namespace heeler::planning {

FunctionWorld::FunctionWorld(States low, States high, double resolution, Validity is_valid)
    : low_(std::move(low)),
      high_(std::move(high)),
      diagonal_(distance(low_.data(), high_.data(), dims())),
      resolution_(resolution),
      is_valid_(std::make_shared<const Validity>(std::move(is_valid))) {}

std::vector<std::string> FunctionWorld::features() const { return feature_names<FunctionWorld>(); }

std::string FunctionWorld::fault(const double* state) const {
  for (int i = 0; i < dims(); ++i) {
    if (state[i] >= low_[i] && state[i] <= high_[i]) continue;
    std::ostringstream text;
    text << "is out of bounds: coordinate " << i << " must be from " << low_[i] << " to "
         << high_[i];
    return text.str();
  }
  char valid = false;
  (*is_valid_)(state, 1, &valid);
  return valid ? "" : "is not valid, by is_valid";
}

Result FunctionWorld::plan(const Query& query, const Options& options) const {
  FunctionWorld timed = *this;
  return solve_with(timed, options, [&](Deadline& deadline, Result& result) {
    timed.deadline_ = &deadline;
    sample_path(timed, query, options, deadline, result);
  });
}

void FunctionWorld::key(const double* state, float* key) const {
  for (int i = 0; i < dims(); ++i) key[i] = static_cast<float>((state[i] - low_[i]) * key_scale());
}

bool FunctionWorld::admits(const double* state) const {
  for (int i = 0; i < dims(); ++i) {
    if (state[i] < low_[i] || state[i] > high_[i]) return false;
  }
  return true;
}

void FunctionWorld::confine(double* state) const {
  for (int i = 0; i < dims(); ++i) state[i] = mirrored(state[i], low_[i], high_[i]);
}

void FunctionWorld::draw(Stream& stream, double* state) const {
  for (int i = 0; i < dims(); ++i) state[i] = low_[i] + stream.uniform() * (high_[i] - low_[i]);
}

// States along edges, gathered for one call of the function.
struct FunctionWorld::Checks {
  const FunctionWorld& world;
  States states = {};
  std::vector<int> edge_of = {};

  // An edge is checked at the end of each of this many equal parts.
  int parts(const double* a, const double* b) const {
    return static_cast<int>(distance(a, b, world.dims()) / world.resolution_) + 1;
  }

  void add(int edge, const double* a, const double* b, int part, int parts) {
    const int dims = world.dims();
    states.insert(states.end(), b, b + dims);
    if (part < parts) interpolate(a, b, 1.0 * part / parts, dims, &states.end()[-dims]);
    edge_of.push_back(edge);
  }

  // A bit for each edge with a state that is not valid.
  unsigned ask() {
    std::vector<char> valid(edge_of.size());
    if (!valid.empty()) (*world.is_valid_)(states.data(), valid.size(), valid.data());
    unsigned blocked = 0;
    for (std::size_t i = 0; i < valid.size(); ++i) blocked |= !valid[i] << edge_of[i];
    states.clear(), edge_of.clear();
    return blocked;
  }
};

// The chain's first state is known to be valid.
int FunctionWorld::free_edges(const double* chain, int edges) const {
  constexpr std::size_t kStatesAtOnce = 4096;
  Checks checks = {*this};
  int edge = 0;
  for (; edge < edges && admits(chain + (edge + 1) * dims()); ++edge) {
    const double *a = chain + edge * dims(), *b = a + dims();
    for (int part = 1, parts = checks.parts(a, b); part <= parts; ++part) {
      checks.add(edge, a, b, part, parts);
      if (checks.edge_of.size() < kStatesAtOnce) continue;
      if (const unsigned blocked = checks.ask()) return std::countr_zero(blocked);
      if (deadline_) deadline_->tick();
    }
  }
  return std::countr_zero(checks.ask() | 1u << edge);
}

// It looks at a few of the states that `free_edges` would, so the result of a plan is the same.
unsigned FunctionWorld::surely_blocked(const double* edges, unsigned lanes) const {
  constexpr int kLooks = 6;
  Checks checks = {*this};
  for (; lanes; lanes &= lanes - 1) {
    const int lane = std::countr_zero(lanes);
    const double *a = edges + 2 * lane * dims(), *b = a + dims();
    const int parts = admits(b) ? checks.parts(a, b) : 0;
    for (int part = parts; part > 0; part -= parts / kLooks + 1) {
      checks.add(lane, a, b, part, parts);
    }
  }
  return checks.ask();
}

}  // namespace heeler::planning
