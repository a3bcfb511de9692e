#include "heeler/planning/arm/arm.hpp"

#include <set>
#include <stdexcept>
#include <utility>

#include "heeler/core/isa.hpp"
#include "heeler/core/thread_pool.hpp"

namespace heeler::planning::arm {
namespace {

constexpr std::size_t kLeafSpheres = 6;
constexpr std::size_t kWorthACluster = 32;  // spheres, for one that is not a leaf

Pose turned(Point3 axis, double angle) {
  Pose pose = kIdentity;
  for (Point3& v : pose.axes) {
    v = v * std::cos(angle) + axis.cross(v) * std::sin(angle) +
        axis * (axis.dot(v) * (1 - std::cos(angle)));
  }
  return pose;
}

void set_angle(float (&pair)[2], double angle) {
  pair[0] = static_cast<float>(std::cos(angle));
  pair[1] = std::abs(angle) < 1e-9 ? 0 : static_cast<float>(std::sin(angle));
}

// The turn about z after which a tilt about x can bring z to this direction.
double turn_for(Point3 z) { return std::hypot(z[0], z[1]) < 1e-9 ? 0 : std::atan2(z[0], -z[1]); }

// Nearly the smallest, by ever shorter steps towards the furthest sphere.
Sphere ball_round(const std::vector<Sphere>& spheres) {
  Sphere best = {{}, HUGE_VAL};
  Point3 centre = spheres[0].centre;
  for (int step = 2; step < 100; ++step) {
    const auto reach = [&](const Sphere& s) { return (s.centre - centre).length() + s.radius; };
    const Sphere& far = *std::ranges::max_element(spheres, {}, reach);
    if (reach(far) < best.radius) best = {centre, reach(far)};
    centre = centre + (far.centre - centre) * (1.0 / step);
  }
  return best;
}

}  // namespace

Arm::Arm(std::vector<Dimension> dimensions, std::vector<Link> links,
         std::vector<std::uint8_t> checked)
    : dimensions_(std::move(dimensions)), links_(std::move(links)), checked_(std::move(checked)) {
  for (int i = 0; i < std::ssize(dimensions_); ++i) {
    if (std::isinf(dimensions_[i].low)) endless_.push_back(i);
  }
  std::vector<std::vector<Part>> parts = join_links();
  for (const Body& body : std::span(bodies_).subspan(1)) {
    const auto& [name, low, high] = dimensions_[body.dim];
    const double most = std::isinf(low) ? kTurn : std::max(-low, high);
    if (!body.slides) coarseness_ = std::max(coarseness_, most * std::abs(body.gear) / 16);
  }
  // For each body, of each joint.
  std::vector<std::vector<double>> levers(parts.size(), std::vector<double>(parts.size()));
  for (int i = 0; i < std::ssize(parts); ++i) find_levers(i, parts[i], levers[i]);
  for (int i = 0; i < std::ssize(parts); ++i) {
    Body& body = bodies_[i];
    body.first = static_cast<int>(clusters_.size());
    if (!parts[i].empty()) plant(parts[i], true);
    body.end = static_cast<int>(clusters_.size());
    for (const Part& part : parts[i]) {
      const Point3 off = part.sphere.centre - Point3::of(clusters_[body.first].bound.centre);
      body.spread = std::max(body.spread, static_cast<float>(off.length()));
    }
  }
  find_tips();
  find_pairs();
  publish(levers);
  find_safe_ranges(levers);
  publish(levers);
}

// A body's z is its joint's axis. Its x is square to its first child's, which saves that a turn.
std::vector<std::vector<Arm::Part>> Arm::join_links() {
  std::vector<int> body_of = {0};
  std::vector<Pose> places = {kIdentity};  // of each link, on its body
  std::vector<bool> has_child = {true};
  bodies_.push_back({}), mounts_.push_back(kIdentity);
  for (const Link& link : std::span(links_).subspan(1)) {
    const int parent = body_of[link.parent];
    if (link.dim >= 0 && !has_child[parent]) {
      const Point3 axis = places[link.parent].at(link.origin).along(link.axis);
      const Pose turn = turned(kIdentity.axes[2], turn_for(axis));
      mounts_[parent] = mounts_[parent].at(turn);
      for (std::size_t i = 0; i < places.size(); ++i) {
        if (body_of[i] == parent) places[i] = turn.local(places[i]);
      }
      has_child[parent] = true;
    }
    Pose place = places[link.parent].at(link.origin);
    if (link.slides) {
      place.origin = place.at(link.axis * link.offset);
    } else {
      place = place.at(turned(link.axis, link.offset));
    }
    if (link.dim < 0) {
      body_of.push_back(parent), places.push_back(place);
      continue;
    }
    if (bodies_.size() == kMaxBodies) {
      throw std::invalid_argument("over 255 joints move, with those that mimic: plan for a group");
    }
    const Point3 x = perpendicular(link.axis, kIdentity.axes[0]);
    const Pose own = {{x, link.axis.cross(x), link.axis}, {}};
    body_of.push_back(static_cast<int>(bodies_.size())), places.push_back(own.local(kIdentity));
    Body body = {};
    body.parent = parent, body.slides = link.slides;
    body.dim = link.dim, body.gear = static_cast<float>(link.gear);
    bodies_.push_back(body), mounts_.push_back(place.at(own)), has_child.push_back(false);
  }

  for (std::size_t i = 1; i < bodies_.size(); ++i) {
    Body& body = bodies_[i];
    const double turn = turn_for(mounts_[i].axes[2]);
    Pose rest = turned(kIdentity.axes[2], turn).local(mounts_[i]);
    const double tilt = std::atan2(-rest.axes[2][1], rest.axes[2][2]);
    rest = turned(kIdentity.axes[0], tilt).local(rest);
    const double twist = std::atan2(rest.axes[0][1], rest.axes[0][0]);
    set_angle(body.turn, turn), set_angle(body.tilt, tilt), set_angle(body.twist, twist);
    body.offset = body.slides ? 0 : static_cast<float>(twist);
    mounts_[i].origin.to(body.shift);
  }
  std::vector<std::vector<Part>> parts(bodies_.size());
  for (int i = 0; i < std::ssize(links_); ++i) {
    tools_.push_back({body_of[i], places[i].rounded()});
    for (const Sphere& sphere : links_[i].spheres) {
      parts[body_of[i]].push_back({{places[i].at(sphere.centre), sphere.radius}, i});
    }
  }
  return parts;
}

// Splits between links first, and then along the longest side.
void Arm::plant(std::span<Part> parts, bool is_root) {
  const bool one_link = parts.front().link == parts.back().link;
  const bool is_leaf = one_link && parts.size() <= kLeafSpheres;
  const bool bounded = is_root || is_leaf || parts.size() > kWorthACluster;
  const std::size_t at = clusters_.size();
  std::vector<Sphere> padded;
  Bounds centres;
  for (const auto& [sphere, link] : parts) {
    padded.push_back({sphere.centre, sphere.radius + links_[link].padding});
    centres.add(sphere.centre);
  }
  if (bounded) {
    const Sphere ball = ball_round(padded);
    const int link = parts[0].link;
    // The spare is for rounding, so that no cluster rules out what one of its spheres touches.
    clusters_.push_back({{{}, float(ball.radius + margin() / 2)},
                         0,
                         int(spheres_.size()),
                         is_leaf ? int(parts.size()) : 0,
                         link,
                         float(links_[link].padding)});
    ball.centre.to(clusters_[at].bound.centre);
  }
  if (is_leaf) {
    for (const Part& part : parts) {
      spheres_.push_back({{}, static_cast<float>(part.sphere.radius)});
      part.sphere.centre.to(spheres_.back().centre);
    }
  } else {
    std::size_t half = (parts.size() + kLeafSpheres - 1) / kLeafSpheres;  // leaves, so far
    half = parts.size() * (half / 2) / half;
    if (one_link) {
      const int axis = centres.longest();
      std::ranges::stable_sort(parts, {}, [&](const Part& p) { return p.sphere.centre[axis]; });
    } else {
      const int link = std::max(parts[half].link, parts[0].link + 1);
      half = std::ranges::lower_bound(parts, link, {}, &Part::link) - parts.begin();
    }
    plant(parts.subspan(half), false);
    plant(parts.first(half), false);
  }
  if (bounded) clusters_[at].next = static_cast<int>(clusters_.size());
}

// From the body down to the base, it keeps a ball round all the places of each sphere's centre.
void Arm::find_levers(int index, std::span<const Part> parts, std::vector<double>& levers) {
  std::vector<Sphere> reached = {{}};  // the body's own origin too, as a hand may have no sphere
  for (const Part& part : parts) reached.push_back({part.sphere.centre, 0});
  for (int i = index; i > 0; i = bodies_[i].parent) {
    const Body& body = bodies_[i];
    const Dimension& limits = dimensions_[body.dim];
    for (auto& [centre, radius] : reached) {
      if (body.slides) {
        centre[2] += body.gear * (limits.low + limits.high) / 2;
        radius += std::abs(body.gear) * (limits.high - limits.low) / 2;
      } else {
        radius += std::hypot(centre[0], centre[1]);
        centre[0] = centre[1] = 0;
      }
      levers[i] = body.slides ? 1 : std::max(levers[i], radius);
      centre = mounts_[i].at(centre);
    }
  }
  for (std::size_t i = 0; i < parts.size(); ++i) {
    reached[i + 1].radius += parts[i].sphere.radius + links_[parts[i].link].padding;
  }
  ranges_.push_back(ball_round(reached));
  length_ = std::max(length_, ranges_.back().centre.length() + ranges_.back().radius);
}

// The longest chains of joints. A finger is too short to count as an arm of its own.
void Arm::find_tips() {
  constexpr int kLeastJoints = 4;
  std::vector<bool> taken(bodies_.size());
  while (tips_.size() < kMaxTips) {
    std::vector<int> own(bodies_.size());  // joints on the way to each body, beyond those taken
    for (std::size_t i = 1; i < own.size(); ++i) own[i] = own[bodies_[i].parent] + !taken[i];
    const int tip = static_cast<int>(std::ranges::max_element(own) - own.begin());
    if (own[tip] < kLeastJoints) return;
    for (int i = tip; i > 0; i = bodies_[i].parent) taken[i] = true;
    tips_.push_back(middle_of(tip));
  }
}

Spot Arm::middle_of(int index) const {
  Spot spot = {index, {}};
  const Body& body = bodies_[index];
  if (body.first < body.end) std::copy_n(clusters_[body.first].bound.centre, 3, spot.point);
  return spot;
}

void Arm::find_pairs() {
  std::set<std::pair<int, int>, std::greater<>> found;
  for (std::size_t i = 0; i < links_.size(); ++i) {
    for (std::size_t k = 0; k < links_.size(); ++k) {
      const bool solid = !links_[i].spheres.empty() && !links_[k].spheres.empty();
      if (solid && checked_[i * links_.size() + k] && tools_[i].body > tools_[k].body) {
        found.emplace(tools_[i].body, tools_[k].body);
      }
    }
  }
  for (const auto& [b, a] : found) pairs_.push_back({a, b, 0, HUGE_VALF, -HUGE_VALF});
}

std::vector<int> Arm::joints_between(const Pair& pair) const {
  std::vector<int> joints;
  for (int a = pair.a, b = pair.b; a != b;) {
    int& later = a > b ? a : b;
    joints.push_back(later);
    later = bodies_[later].parent;
  }
  return joints;
}

void Arm::publish(const std::vector<std::vector<double>>& levers) {
  const int bodies = static_cast<int>(bodies_.size()), pairs = static_cast<int>(pairs_.size());
  const int movers = (bodies + pairs + kBatch - 1) / kBatch * kBatch;
  levers_.assign(bodies * movers, 0);
  least_radius_.assign(movers, 0), most_radius_.assign(movers, 0);
  float least = HUGE_VALF;
  for (int i = 0; i < bodies; ++i) {
    for (int joint = 0; joint < bodies; ++joint) {
      levers_[joint * movers + i] = static_cast<float>(levers[i][joint]);
    }
    float smallest = static_cast<float>(length_);
    for (int k = bodies_[i].first; k < bodies_[i].end; ++k) {
      for (const Ball& ball : std::span(spheres_).subspan(clusters_[k].first, clusters_[k].count)) {
        smallest = std::min(smallest, ball.radius);
        most_radius_[i] = std::max(most_radius_[i], ball.radius);
      }
    }
    least_radius_[i] = smallest;
    least = std::min(least, smallest + margin());
  }
  for (int i = 0; i < pairs; ++i) {
    const auto [a, b] = std::pair(pairs_[i].a, pairs_[i].b);
    for (const int joint : joints_between(pairs_[i])) {
      levers_[joint * movers + bodies + i] = float(levers[a][joint] + levers[b][joint]);
    }
    least_radius_[bodies + i] = least_radius_[a] + least_radius_[b];
    most_radius_[bodies + i] = most_radius_[a] + most_radius_[b];
  }
  longest_lever_.clear();
  for (int joint = 0; joint < bodies; ++joint) {
    const float* row = &levers_[joint * movers];
    longest_lever_.push_back(std::max(*std::max_element(row, row + movers), least));
  }
  // Along a shift s, a sphere of radius r loses under 3 s^2 / 8 r. This keeps that below a
  // quarter of the margin.
  const float finest = std::sqrt(least * margin() * 2 / 3);
  view_ = {int(dimensions_.size()),
           bodies,
           pairs,
           int(links_.size()),
           bodies_.data(),
           pairs_.data(),
           clusters_.data(),
           spheres_.data(),
           checked_.data(),
           movers,
           levers_.data(),
           least_radius_.data(),
           most_radius_.data(),
           longest_lever_.data(),
           finest};
}

// Bodies with few joints between them are always close, which makes them the dearest to check.
// But most touch only at one end of a joint's range, if at all. So this cuts each such joint's
// range into slices, and sweeps the other joint through each.
void Arm::find_safe_ranges(const std::vector<std::vector<double>>& levers) {
  constexpr int kSlices = 48;
  const auto limits = [&](int dim) {
    const auto& [name, low, high] = dimensions_[dim];
    return std::isinf(low) ? std::pair(-kTurn / 2, kTurn) : std::pair(low, high - low);
  };
  const std::vector<Pair> all = std::exchange(pairs_, {});
  std::vector<Pair> kept;
  for (Pair pair : all) {
    const std::vector<int> joints = joints_between(pair);
    std::set<int> dims;
    for (const int joint : joints) dims.insert(bodies_[joint].dim);
    if (dims.size() > 2) dims.clear();
    if (!dims.empty()) pairs_ = {pair}, publish(levers), check_interrupt();
    int best = 0;
    for (const int dim : dims) {
      const auto [low, span] = limits(dim);
      const double width = span / kSlices;
      double spare = 3 * margin();
      for (const int joint : joints) {
        const double lever = levers[pair.a][joint] + levers[pair.b][joint];
        if (bodies_[joint].dim == dim) spare += std::abs(bodies_[joint].gear) * lever * width / 2;
      }
      float from[kMaxPointDims] = {}, change[kMaxPointDims] = {};
      for (const int other : dims) {
        if (other != dim) from[other] = limits(other).first, change[other] = limits(other).second;
      }
      const Workspace workspace(view_, {}, static_cast<float>(spare));
      for (int slice = 0, run = 0; slice < kSlices; ++slice) {
        from[dim] = static_cast<float>(low + (slice + 0.5) * width);
        run = current_kernels<ArmKernels>().sweep(workspace, from, change, 1) == 1 ? run + 1 : 0;
        if (run <= best) continue;
        best = run;
        const bool bounded = std::isfinite(dimensions_[dim].low);
        pair.dim = dim;
        pair.low = bounded && run > slice ? -HUGE_VALF : low + (slice + 1 - run) * width;
        pair.high = bounded && slice == kSlices - 1 ? HUGE_VALF : low + (slice + 1) * width;
      }
    }
    if (best < kSlices) kept.push_back(pair);
  }
  pairs_ = kept;
}

}  // namespace heeler::planning::arm
