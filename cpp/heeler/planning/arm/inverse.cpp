#include "heeler/planning/arm/inverse.hpp"

#include "heeler/planning/search.hpp"

namespace heeler::planning::arm {
namespace {

// Of first guesses: as many as it takes to give up, and to settle for fewer than were asked for.
constexpr int kMostBatches = 256, kEnoughBatches = 4;
constexpr double kDistinct = 0.1;

// Sets the flag of each dimension whose joint lies between the two bodies.
void mark_joints_between(const ArmView& arm, int a, int b, std::vector<bool>& flags) {
  while (a != b) {
    int& distal = a > b ? a : b;
    flags[arm.body[distal].dim] = true;
    distal = arm.body[distal].parent;
  }
}

}  // namespace

Tool make_link_frame(const Arm& arm, int link, const Pose& offset) {
  const auto& [body, frame] = arm.tools().at(link);
  const Pose pose = {
      {Point3::of(frame.axes[0]), Point3::of(frame.axes[1]), Point3::of(frame.axes[2])},
      Point3::of(frame.origin)};
  return {body, pose.at(offset).rounded()};
}

Solutions inverse_kinematics(const ArmWorld& world, const Wish& wish, const States& near, int count,
                             std::uint64_t seed) {
  const Arm& arm = world.arm();
  const int dims = arm.dims();
  const Tool& tool = wish.tool;
  const GoalRegion* region = wish.region ? &*wish.region : nullptr;
  std::vector<bool> moves(dims);
  mark_joints_between(arm.view(), tool.body, region ? region->position_frame.body : 0, moves);
  if (region && wish.oriented) {
    mark_joints_between(arm.view(), tool.body, region->orientation_frame.body, moves);
  }
  float low[kMaxDims], high[kMaxDims], first[kMaxDims];
  for (int i = 0; i < dims; ++i) {
    low[i] = static_cast<float>(arm.dimensions()[i].low);
    high[i] = static_cast<float>(arm.dimensions()[i].high);
  }
  arm.narrow(near.data(), first, 1);
  const Aim aim = {tool,
                   wish.pose.rounded(),
                   wish.oriented,
                   float(wish.distance),
                   float(wish.angle),
                   float(std::max(arm.length(), Point3::of(tool.place.origin).length() + 1e-3)),
                   low,
                   high,
                   region};

  const Workspace checker = world.workspace(2);
  Stream stream = {derive(seed, 1)};
  std::vector<States> found;
  States colliding;
  bool hopeless = false;
  for (int batch = 0; batch < kMostBatches + count && !hopeless; ++batch) {
    if (std::ssize(found) >= count || (!found.empty() && batch >= kEnoughBatches + count / 2))
      break;
    check_interrupt();
    // The first batch begins at `near`, and ever further from it.
    alignas(64) Row rows[kMaxDims];
    for (int i = 0; i < dims; ++i) {
      for (int lane = 0; lane < kBatch; ++lane) {
        const float any = std::isinf(low[i]) ? first[i] + stream.uniform(-3.1416f, 3.1416f)
                                             : stream.uniform(low[i], high[i]);
        rows[i][lane] = first[i] + (any - first[i]) * (batch ? 1 : lane / float(kBatch));
      }
    }
    const unsigned arrived = current_kernels<ArmKernels>().reach(checker, aim, rows);
    States states(kBatch * dims);
    for (int lane = 0; lane < kBatch; ++lane) {
      for (int i = 0; i < dims; ++i) {
        const auto& [name, least, most] = arm.dimensions()[i];
        const double value = std::clamp<double>(rows[i][lane], least, most);
        states[lane * dims + i] = !moves[i] && batch < kMostBatches / 2 ? near[i]
                                  : std::isinf(least)
                                      ? near[i] + std::remainder(value - near[i], Arm::kTurn)
                                      : value;
      }
    }
    const unsigned valid = arrived ? world.valid(checker, states.data(), kBatch) : 0;
    for (int lane = 0; lane < kBatch; ++lane) {
      if (!(arrived >> lane & 1)) continue;
      const States state(&states[lane * dims], &states[lane * dims] + dims);
      const auto is_like = [&](const States& other) {
        return distance(state.data(), other.data(), dims) < kDistinct;
      };
      if (!(valid >> lane & 1)) {
        if (!colliding.empty()) continue;
        colliding = state;
        // If what the pose itself places is in the way of the scene, no other state can help.
        for (const auto& contact : world.contacts(world.workspace(0), state.data(), 1)) {
          const bool placed =
              !region && wish.oriented && arm.tools()[contact.link].body == tool.body;
          hopeless |= placed && contact.other >= arm.view().links;
        }
      } else if (std::ranges::none_of(found, is_like)) {
        found.push_back(state);
      }
    }
  }

  Solutions solutions;
  std::ranges::stable_sort(
      found, {}, [&](const States& state) { return distance(state.data(), near.data(), dims); });
  found.resize(std::min<std::size_t>(found.size(), count));
  for (const States& state : found) {
    solutions.states.insert(solutions.states.end(), state.begin(), state.end());
  }
  if (found.empty()) {
    solutions.fault = colliding.empty() ? "no state within the joints' limits was found to reach it"
                                        : "each state that reaches it collides. One " +
                                              world.fault(colliding.data());
  }
  return solutions;
}

}  // namespace heeler::planning::arm
