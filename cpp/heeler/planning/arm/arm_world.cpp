#include "heeler/planning/arm/arm_world.hpp"

#include <sstream>

#include "heeler/core/isa.hpp"
#include "heeler/core/thread_pool.hpp"

namespace heeler::planning::arm {
namespace {

constexpr double kLimitSlack = 1e-5;  // files round their limits, as pi to 3.14159

const ArmKernels& kernels() { return current_kernels<ArmKernels>(); }

// The forearm is two joints before the hand's, and the upper arm two more.
Landmarks landmarks_of(const Arm& arm, int link) {
  const Tool& hand = arm.tools()[link];
  const float* point = hand.place.origin;
  Landmarks marks = {hand, {{hand.body, {point[0], point[1], point[2]}}}, float(arm.length())};
  for (int i = 1, body = hand.body; i < std::ssize(marks.spots); ++i) {
    marks.spots[i] = arm.middle_of(body);
    body = arm.view().body[arm.view().body[body].parent].parent;
  }
  return marks;
}

}  // namespace

ArmWorld::ArmWorld(std::shared_ptr<const Arm> arm, std::vector<Thing> things,
                   std::vector<std::uint8_t> forbidden, int hand)
    : arm_(std::move(arm)),
      things_(std::move(things)),
      forbidden_(std::move(forbidden)),
      landmarks_(landmarks_of(*arm_, hand)) {
  const int count = static_cast<int>(things_.size()), batches = (count + kBatch - 1) / kBatch;
  const ArmView& view = arm_->view();
  extents_ = Buffer<Row>(6 * batches);
  for (int row = 0; row < 6 * batches; ++row) std::fill_n(extents_.data()[row], kBatch, 0.f);
  reachable_.resize(view.bodies * batches);
  for (int i = 0; i < count; ++i) {
    const Thing& thing = things_[i];
    obstacles_.push_back(thing.shape->placed(thing.pose, thing.radius));
    if (thing.shape->is_solid()) solids_.push_back(i);
    const auto [low, high] = thing.shape->bounds(thing.pose);
    const double rim = obstacles_[i].radius + 4 * arm_->margin();
    for (int axis = 0; axis < 3; ++axis) {
      extents_.data()[i / kBatch * 6 + axis][i % kBatch] = static_cast<float>(low[axis] - rim);
      extents_.data()[i / kBatch * 6 + 3 + axis][i % kBatch] = static_cast<float>(high[axis] + rim);
    }
    for (int body = 0; body < view.bodies; ++body) {
      const auto [centre, radius] = arm_->range(body);
      if (thing.shape->least_distance(thing.pose.local(centre)) > radius + rim) continue;
      reachable_[body * batches + i / kBatch] |= 1 << i % kBatch;
    }
  }
  scene_ = {count,           batches,           obstacles_.data(),
            extents_.data(), reachable_.data(), forbidden_.data()};

  // The base never moves, so if it is clear now, it need not be checked again.
  const States zeros(dims());
  const auto on_base = [&](const Contact& contact) {
    return arm_->tools()[contact.link].body == 0 && contact.other >= view.links;
  };
  if (std::ranges::none_of(contacts(workspace(2), zeros.data(), 1), on_base)) {
    std::fill_n(reachable_.begin(), batches, 0);
  }
}

// Spare lanes repeat the last state.
void ArmWorld::fill(const double* states, int count, Row* rows) const {
  for (int lane = 0; lane < kBatch; ++lane) {
    arm_->narrow(states + std::min(lane, count - 1) * dims(), &rows[0][lane], kBatch);
  }
}

int ArmWorld::past_limit(const double* state) const {
  for (int i = 0; i < dims(); ++i) {
    const Dimension& limits = arm_->dimensions()[i];
    if (!(state[i] >= limits.low - kLimitSlack && state[i] <= limits.high + kLimitSlack)) return i;
  }
  return -1;
}

// No motion gets a sphere into a solid without touching it, so only states need this.
void ArmWorld::find_enclosed(const Checker& checker, const Row* states, unsigned lanes,
                             std::vector<Contact>& found) const {
  if (solids_.empty() || !lanes) return;
  const int links = checker.arm.links;
  const Buffer<Row> frames(12 * links);
  kernels().place(checker, states, arm_->tools().data(), links, frames.data());
  for (int link = 0; link < links; ++link) {
    for (int lane = 0; lane < kBatch; ++lane) {
      if (!(lanes >> lane & 1)) continue;
      const auto vector = [&](int i) {
        const Row* rows = frames.data() + 12 * link + 3 * i;
        return Point3{{rows[0][lane], rows[1][lane], rows[2][lane]}};
      };
      const Pose frame = {{vector(0), vector(1), vector(2)}, vector(3)};
      for (const int i : solids_) {
        const auto within = [&, place = things_[i].pose.local(frame)](const Sphere& sphere) {
          return things_[i].shape->contains(place.at(sphere.centre));
        };
        if (forbidden_[i * links + link] &&
            std::ranges::any_of(arm_->links()[link].spheres, within)) {
          found.push_back({link, links + i, 1u << lane, true});
        }
      }
    }
  }
}

unsigned ArmWorld::valid(const Checker& checker, const double* states, int count) const {
  alignas(64) Row rows[kMaxDims];
  fill(states, count, rows);
  unsigned lanes = 0;
  for (int lane = 0; lane < count; ++lane)
    lanes |= (past_limit(states + lane * dims()) < 0) << lane;
  lanes &= ~kernels().collide(checker, rows, lanes, nullptr);
  std::vector<Contact> enclosed;
  find_enclosed(checker, rows, lanes, enclosed);
  for (const Contact& contact : enclosed) lanes &= ~contact.lanes;
  return lanes;
}

auto ArmWorld::contacts(const Checker& checker, const double* states, int count) const
    -> std::vector<Contact> {
  alignas(64) Row rows[kMaxDims];
  fill(states, count, rows);
  std::vector<Contact> found;
  const auto note = [](void* list, int link, int other, unsigned lanes) {
    static_cast<std::vector<Contact>*>(list)->push_back({link, other, lanes});
  };
  const Witness witness = {note, &found};
  kernels().collide(checker, rows, (1 << count) - 1, &witness);
  find_enclosed(checker, rows, (1 << count) - 1, found);
  return found;
}

void ArmWorld::place(const Checker& checker, const double* states, int count,
                     std::span<const Tool> tools, double* matrices) const {
  alignas(64) Row rows[kMaxDims];
  fill(states, count, rows);
  const Buffer<Row> frames(12 * tools.size());
  kernels().place(checker, rows, tools.data(), static_cast<int>(tools.size()), frames.data());
  for (int lane = 0; lane < count; ++lane) {
    for (const Row* frame = frames.data(); frame < frames.data() + 12 * tools.size(); frame += 12) {
      for (int row = 0; row < 3; ++row) {
        for (int column = 0; column < 4; ++column) *matrices++ = frame[3 * column + row][lane];
      }
      for (const int last : {0, 0, 0, 1}) *matrices++ = last;
    }
  }
}

bool ArmWorld::connects(const Checker& checker, const double* from, const double* to) const {
  if (past_limit(to) >= 0) return false;
  // Many turns of an endless joint are taken one at a time, which floats can hold.
  double turns = 1;
  for (const int i : arm_->endless()) {
    turns = std::max(turns, std::ceil(std::abs(to[i] - from[i]) / Arm::kTurn));
  }
  for (double done = 0; done < turns; ++done) {
    double begin[kMaxDims];
    float first[kMaxDims], change[kMaxDims];
    for (int i = 0; i < dims(); ++i) {
      begin[i] = from[i] + (to[i] - from[i]) * (done / turns);
      change[i] = static_cast<float>((to[i] - from[i]) / turns);
    }
    arm_->narrow(begin, first, 1);
    if (kernels().sweep(checker, first, change, 1) < 1) return false;
    check_interrupt();
  }
  return true;
}

std::string ArmWorld::fault(const double* state) const {
  for (const int i : arm_->endless()) {
    if (std::abs(state[i]) <= kMaxValue) continue;
    return "has " + arm_->dimensions()[i].name + " at over a million radians";
  }
  const Workspace checker = workspace();
  if (valid(checker, state, 1)) return {};
  std::ostringstream text;
  text.precision(9);
  if (const int joint = past_limit(state); joint >= 0) {
    const auto& [name, low, high] = arm_->dimensions()[joint];
    text << "has " << name << " at " << state[joint] << ", past its limits of " << low << " to "
         << high;
    return text.str();
  }
  const auto [link, other, lanes, inside] = contacts(checker, state, 1).at(0);
  const auto& links = arm_->links();
  text << "is in collision: " << links[link].name << (inside ? " is inside " : " touches ")
       << (other < std::ssize(links) ? links[other].name : things_[other - links.size()].name);
  if (!inside && other >= std::ssize(links) && arm_->tools()[link].body == 0) {
    text << ". That link does not move: if it stands there, allow this contact, with "
            "scene.allow or --allow LINK:OBJECT";
  }
  if (inside) text << ", a closed mesh. If that is a room, add it with solid=False";
  return text.str();
}

}  // namespace heeler::planning::arm
