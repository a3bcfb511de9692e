// The pendulum's motion, for one state in doubles or for a state in each lane.
#pragma once

#include "heeler/core/lanes.hpp"
#include "heeler/planning/kernels.hpp"

namespace heeler::planning::inline HEELER_ISA {

constexpr double kPi = 3.14159265358979323846;

// Into the range from -pi to pi. Adding and removing 1.5 * 2^23 rounds to a whole number.
HEELER_INLINE Floats wrapped(Floats angle) {
  return angle - (angle * float(0.5 / kPi) + 0x1.8p23f - 0x1.8p23f) * float(2 * kPi);
}

// A Taylor series, good to 2e-4.
HEELER_INLINE Floats sine(Floats angle) {
  Floats a = wrapped(angle);
  a = max(min(a, float(kPi) - a), -float(kPi) - a);
  const Floats a2 = a * a;
  return a * (1 + a2 * (-1.f / 6 + a2 * (1.f / 120 + a2 * (-1.f / 5040))));
}
HEELER_INLINE double sine(double angle) { return __builtin_sin(angle); }

// One step of the classic Runge-Kutta method.
template <class T, class Scalar>
HEELER_INLINE void advance(const Swing& swing, T& angle, T& speed, T torque, Scalar dt) {
  const T drive = torque * Scalar(swing.drive);
  const auto acceleration = [&](T a, T s) {
    return drive - s * Scalar(swing.drag) - sine(a) * Scalar(swing.pull);
  };
  const Scalar half = dt / 2;
  const T s1 = speed, a1 = acceleration(angle, s1);
  const T s2 = speed + a1 * half, a2 = acceleration(angle + s1 * half, s2);
  const T s3 = speed + a2 * half, a3 = acceleration(angle + s2 * half, s3);
  const T s4 = speed + a3 * dt, a4 = acceleration(angle + s3 * dt, s4);
  angle += (s1 + 2 * (s2 + s3) + s4) * (dt / 6);
  speed += (a1 + 2 * (a2 + a3) + a4) * (dt / 6);
}

// Coarse steps are good enough to choose by. The choice is then integrated finely.
inline Push steer(const Swing& swing, const float* state, const float* target, const Row& torques) {
  Ints best = Ints(splat(kInfinity));  // a squared distance, with the push in its last eight bits
  for (int first = 0; first < kBatch; first += kLanes) {
    Floats angle = splat(state[0]), speed = splat(state[1]);
    Mask too_fast = {};
    for (int ticks = 1; ticks <= kMaxTicks; ++ticks) {
      for (int i = 0; i < swing.substeps; ++i) {
        advance(swing, angle, speed, load(torques + first), float(kTick / swing.substeps));
        too_fast |= ~(abs(speed) <= float(swing.max_speed));
      }
      const Floats turn = wrapped(angle - target[0]), haste = speed - target[1];
      const Floats miss = too_fast ? splat(1e30f) : turn * turn + haste * haste;
      best = min(best, (Ints(miss) & -256) | (kLaneIndex + first + ticks * kBatch));
    }
  }
  const int push = least(best) & 255;
  return {push % kBatch, push / kBatch};
}

}  // namespace heeler::planning::inline HEELER_ISA
