// An arm's world as the planners see it.
#include "heeler/planning/arm/arm_world.hpp"
#include "heeler/planning/solve.hpp"

namespace heeler::planning::arm {
namespace {

constexpr double kDefaultStep = 0.6;

// With twice the margin, unless the start or every goal is nearer to something than that.
Workspace workspace_for(const ArmWorld& world, const Query& query) {
  Workspace wide = world.workspace(2);
  States ends = query.start;
  const int goals = std::min<int>(query.goals.size() / world.dims(), kBatch - 1);
  ends.insert(ends.end(), query.goals.begin(), query.goals.begin() + goals * world.dims());
  const unsigned valid = world.valid(wide, ends.data(), 1 + goals);
  return valid & 1 && valid > 1 ? std::move(wide) : world.workspace();
}

// One for each plan: it has memory to work in, and bounds that suit the query.
class Space {
 public:
  static constexpr int kDims = 0, kKeyDims = 0, kControls = 0, kTicks = 64;
  static constexpr int kFirstEdges = 8, kEdgesAtOnce = 8, kTurns = 256;
  static constexpr float kStuck = 48;  // failures
  static constexpr bool kHasClearance = false, kScreens = true, kSteers = true, kJoinsAtOnce = true;
  static constexpr std::array kFeatures = {
      "height", "reach",          "rise",           "advance",           "shift",
      "turn",   "hand_clearance", "palm_clearance", "forearm_clearance", "upper_arm_clearance"};

  Space(const ArmWorld& world, const Query& query)
      : world_(world),
        arm_(world.arm()),
        dims_(arm_.dims()),
        checker_(workspace_for(world, query)) {
    for (int i = 0; i < dims_; ++i) {
      low_[i] = arm_.dimensions()[i].low, high_[i] = arm_.dimensions()[i].high;
    }
    for (const int i : arm_.endless()) {
      low_[i] = query.start[i] - Arm::kTurn / 2, high_[i] = query.start[i] + Arm::kTurn / 2;
      for (std::size_t at = i; at < query.goals.size(); at += dims_) {
        low_[i] = std::min(low_[i], query.goals[at] - Arm::kTurn / 4);
        high_[i] = std::max(high_[i], query.goals[at] + Arm::kTurn / 4);
      }
      whole_turns_[i] = query.start[i] - std::remainder(query.start[i], Arm::kTurn);
    }
    key(low_, key_low_), key(high_, key_high_);
  }

  int dims() const { return dims_; }
  double default_step() const { return kDefaultStep; }
  double unit() const { return 1; }
  double key_scale() const { return 1; }

  // A key is also the state as the kernels take it.
  void key(const double* state, float* key) const {
    for (int i = 0; i < dims_; ++i) key[i] = static_cast<float>(state[i] - whole_turns_[i]);
  }
  bool admits(const double*) const { return true; }
  void confine(double* state) const {
    for (int i = 0; i < dims_; ++i) state[i] = mirrored(state[i], low_[i], high_[i]);
  }
  void state_at(const Row* keys, int lane, double* state) const {
    for (int i = 0; i < dims_; ++i)
      state[i] = clamp(keys[i][lane] + whole_turns_[i], low_[i], high_[i]);
  }
  void draw_keys(Stream& stream, Row* keys) const {
    kernels_.draw(dims_, key_low_, key_high_, stream.bits(), keys);
  }
  void steer_keys(const Row* nodes, Row* targets, const Row& failures, double step) const {
    constexpr float kMostSteps = 2.999f;  // so that rounding makes no fourth
    // From a node that keeps failing, half of the lines are less than a step long.
    static constexpr Row kShort = {0.5,        0.35,       0.5,        0.25,
                                   0.35,       0.06,       0.25,       0.12,
                                   kMostSteps, kMostSteps, kMostSteps, kMostSteps,
                                   kMostSteps, kMostSteps, kMostSteps, kMostSteps};
    alignas(64) Row furthest;
    for (int lane = 0; lane < kBatch; ++lane) {
      furthest[lane] = float(step) * (failures[lane] < kStuck ? kMostSteps : kShort[lane]);
    }
    const Steering how = {
        arm_.tips().data(), int(arm_.tips().size()), float(arm_.length()), furthest, key_low_,
        key_high_};
    kernels_.steer(checker_, how, nodes, targets);
  }

  // The chain is a line, cut into equal edges and a last one.
  int free_edges(const double* chain, int edges) const {
    const double* end = chain + edges * dims_;
    float from[kMaxDims], change[kMaxDims];
    key(chain, from);
    for (int i = 0; i < dims_; ++i) change[i] = static_cast<float>(end[i] - chain[i]);
    const float part =
        edges == 1 ? 1 : distance(chain, chain + dims_, dims_) / distance(chain, end, dims_);
    const float free = kernels_.sweep(checker_, from, change, part);
    return free >= 1 ? edges : std::min(static_cast<int>(free / part + 0.5f), edges - 1);
  }

  unsigned surely_blocked(const Row* nodes, const Row* targets, double step, unsigned lanes) const {
    return kernels_.screen(checker_, nodes, targets, static_cast<float>(step), lanes);
  }

  void describe(const Row* nodes, const Row* targets, Row* rows) const {
    kernels_.describe(checker_, world_.landmarks(), rows[kStep][0], nodes, targets,
                      rows + kCommonFeatures);
  }

 private:
  const ArmWorld& world_;
  const Arm& arm_;
  const int dims_;
  const Workspace checker_;
  const ArmKernels& kernels_ = current_kernels<ArmKernels>();
  double low_[kMaxDims], high_[kMaxDims], whole_turns_[kMaxDims] = {};
  float key_low_[kMaxDims], key_high_[kMaxDims];
};

// Each goal, with its endless joints turned the short way from the start.
Query nearest_turns(const Arm& arm, Query query) {
  for (const int i : arm.endless()) {
    for (std::size_t at = i; at < query.goals.size(); at += arm.dims()) {
      const double turns = std::round((query.goals[at] - query.start[i]) / Arm::kTurn);
      query.goals[at] -= turns * Arm::kTurn;
    }
  }
  return query;
}

// The goals come again for each choice of the long way round, with the first few endless joints.
Query either_way(const Arm& arm, Query query) {
  for (const int i : arm.endless()) {
    const std::size_t size = query.goals.size();
    if (size > std::size_t(256) * arm.dims()) break;
    query.goals.resize(2 * size);
    std::copy_n(query.goals.begin(), size, query.goals.begin() + size);
    for (std::size_t at = size + i; at < 2 * size; at += arm.dims()) {
      query.goals[at] -= std::copysign(Arm::kTurn, query.goals[at] - query.start[i]);
    }
  }
  return query;
}

}  // namespace

std::vector<std::string> ArmWorld::features() const { return feature_names<Space>(); }
double ArmWorld::default_step() const { return kDefaultStep; }

Result ArmWorld::plan(const Query& asked, const Options& options) const {
  if (arm_->endless().empty()) return solve(Space(*this, asked), asked, options);

  // The short way round nearly always exists, and more goals would only slow the search for it.
  constexpr std::int64_t kPatience = 20'000;  // samples
  const Query near = nearest_turns(*arm_, asked);
  const Space space(*this, near);
  return solve_with(space, options, [&](Deadline& deadline, Result& result) {
    Options brief = options;
    brief.max_samples = std::min(options.max_samples, kPatience);
    if (options.planner == Planner::rrt_star) {
      brief.max_samples += std::min(options.refine, options.max_samples - brief.max_samples);
    }
    sample_path(space, near, brief, deadline, result);
    if (result.outcome != Outcome::max_samples || result.samples == options.max_samples) return;
    const Query all = either_way(*arm_, near);
    const std::int64_t nodes = result.nodes;
    result.trees = {}, result.trace = {};
    sample_path(Space(*this, all), all, options, deadline, result);
    result.nodes += nodes;
    if (result.goal >= 0) result.goal %= static_cast<int>(asked.goals.size()) / dims();
  });
}

}  // namespace heeler::planning::arm
