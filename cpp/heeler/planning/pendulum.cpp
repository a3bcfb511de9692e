#include "heeler/planning/pendulum.hpp"

#include <sstream>

#include "heeler/planning/solve.hpp"
#include "heeler/planning/swing.hpp"

namespace heeler::planning {
namespace {

constexpr int kFineSteps = 10;  // in each coarse one

double wrapped_angle(double angle) { return angle - 2 * kPi * std::nearbyint(angle * (0.5 / kPi)); }

// The angle's sine and cosine, roughly.
Floats circle_of(double angle) {
  return sine(static_cast<float>(wrapped_angle(angle)) + Floats{0, float(kPi / 2)});
}

// Near the top, errors grow exponentially. A path that lingers there would end somewhere else in
// any other integrator, and on any real pendulum. This is the covariance that errors of size 1 in
// each second have grown to, along the motion so far.
struct Spread {
  double angle, both, speed;

  // `stiffness` is the derivative of the acceleration by the angle.
  void advance(double stiffness, double drag, double dt) {
    const double k = stiffness * dt, keep = 1 - drag * dt;
    speed = k * k * angle + 2 * k * keep * both + keep * keep * speed + dt;
    both = k * angle + keep * both;
    angle += 2 * dt * both + dt * dt * speed + dt;
    both += dt * speed;
  }

  bool is_tame() const { return angle + speed <= 1000.0 * 1000.0; }
};

}  // namespace

Pendulum::Pendulum(double mass, double length, double damping, double gravity, double max_torque,
                   double max_speed, double tolerance)
    : max_torque_(max_torque), tolerance_(tolerance) {
  const double inertia = mass * length * length;
  // A coarse step turns the fastest motion by a radian at most.
  const double rate = std::max(
      {max_speed, std::sqrt(gravity / length), damping / inertia, std::sqrt(max_torque / inertia)});
  if (!(rate <= 1000)) {
    throw std::invalid_argument(
        "this pendulum moves faster than the limit of 1000 radians a second");
  }
  swing_ = {1 / inertia, damping / inertia, gravity / length, max_speed,
            std::max(1, static_cast<int>(std::ceil(rate * kTick)))};
}

std::vector<std::string> Pendulum::features() const { return feature_names<Pendulum>(); }

std::string Pendulum::fault(const double* state) const {
  if (std::abs(state[0]) > 1e6) return "has an angle of over a million radians";
  if (admits(state)) return {};
  std::ostringstream text;
  text << "is faster than max_speed, " << swing_.max_speed;
  return text.str();
}

Result Pendulum::plan(const Query& query, const Options& options) const {
  Pendulum aimed = *this;
  key(query.goals.data(), aimed.goal_.data());
  Result result = solve(aimed, query, options);
  const auto drop_spreads = [&](States& rows) {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (static_cast<int>(i % (kDims + kControls)) < width()) rows[kept++] = rows[i];
    }
    rows.resize(kept);
  };
  drop_spreads(result.path);
  for (KeptTree& tree : result.trees) drop_spreads(tree.states);
  return result;
}

// The angle lies on a circle, so the search for neighbours needs no seam.
void Pendulum::key(const double* state, float* key) const {
  const Floats circle = circle_of(state[0]);
  key[0] = circle[0], key[1] = circle[1], key[2] = static_cast<float>(state[1]);
}

bool Pendulum::admits(const double* state) const { return std::abs(state[1]) <= swing_.max_speed; }

void Pendulum::draw(Stream& stream, double* state) const {
  state[0] = stream.uniform(-1, 1) * kPi;
  state[1] = stream.uniform(-1, 1) * swing_.max_speed;
}

bool Pendulum::steer(const double* from, const double* target, Stream& stream, double* to) const {
  Row shares, torques;
  for (int i = 0; i < kBatch; ++i) {
    shares[i] = stream.uniform(-1, 1);
    torques[i] = shares[i] * static_cast<float>(max_torque_);
  }
  const float rough[] = {float(wrapped_angle(from[0])), float(from[1]),
                         float(wrapped_angle(target[0])), float(target[1])};
  const Push push = current_kernels<Kernels>().steer(swing_, rough, rough + 2, torques);

  const int steps = swing_.substeps * kFineSteps;
  double angle = from[0], speed = from[1];
  const double torque = shares[push.torque] * max_torque_;
  Spread spread = {from[4], from[5], from[6]};
  for (int i = 0; i < push.ticks * steps; ++i) {
    advance(swing_, angle, speed, torque, kTick / steps);
    spread.advance(-swing_.pull * circle_of(angle)[1], swing_.drag, kTick / steps);
    // The margin covers a peak between two steps.
    if (!(std::abs(speed) <= swing_.max_speed * 0.999)) return false;
  }
  to[0] = angle, to[1] = speed, to[2] = torque, to[3] = push.ticks / 10.0;
  to[4] = spread.angle, to[5] = spread.both, to[6] = spread.speed;
  return spread.is_tame();
}

double Pendulum::gap(const double* a, const double* b) const {
  const double turn = wrapped_angle(a[0] - b[0]), haste = a[1] - b[1];
  return std::sqrt(turn * turn + haste * haste);
}

// The margin is for another integrator's replay.
bool Pendulum::is_at(const double* state, const double* goal) const {
  return gap(state, goal) <= 0.97 * tolerance_;
}

// The pendulum is the same in a mirror, so the lead is signed by the way that it moves.
void Pendulum::describe(const Row* nodes, const Row* targets, Row* rows) const {
  const auto energy = [&](float cosine, float speed) {
    return speed * speed / 2 - static_cast<float>(swing_.pull) * cosine;
  };
  const auto [goal_sine, goal_cosine, goal_speed] = goal_;
  rows += kCommonFeatures;
  for (const Row* keys : {nodes, targets}) {
    for (int lane = 0; lane < kBatch; ++lane) {
      const float sine = keys[0][lane], cosine = keys[1][lane], speed = keys[2][lane];
      rows[0][lane] = 1 - (cosine * goal_cosine + sine * goal_sine);
      rows[1][lane] = (sine * goal_cosine - cosine * goal_sine) * std::copysign(1.f, speed);
      rows[2][lane] = std::abs(speed - goal_speed);
      rows[3][lane] = energy(cosine, speed) - energy(goal_cosine, goal_speed);
    }
    rows += 4;
  }
}

}  // namespace heeler::planning
