// How a point of a body moves and turns with each joint, with a state in each lane.
#pragma once

#include "heeler/planning/arm/frames.hpp"

namespace heeler::planning::arm::inline HEELER_ISA {

#define HEELER_UNROLLED _Pragma("GCC unroll 6")

constexpr int kTwist = 6;  // numbers of a shift and a turn

// Solves a symmetric, positive system in place. Only the lower triangle is read.
HEELER_INLINE void solve_symmetric(Floats (&matrix)[kTwist][kTwist], Floats (&vector)[kTwist]) {
  HEELER_UNROLLED for (int k = 0; k < kTwist; ++k) {
    matrix[k][k] = 1 / matrix[k][k];
    HEELER_UNROLLED for (int i = k + 1; i < kTwist; ++i) {
      const Floats share = matrix[i][k] * matrix[k][k];
      HEELER_UNROLLED for (int j = k + 1; j <= i; ++j) matrix[i][j] -= share * matrix[j][k];
      vector[i] -= share * vector[k];
    }
  }
  HEELER_UNROLLED for (int k = kTwist - 1; k >= 0; --k) {
    HEELER_UNROLLED for (int i = k + 1; i < kTwist; ++i) vector[k] -= matrix[i][k] * vector[i];
    vector[k] *= matrix[k][k];
  }
}

HEELER_INLINE void add_twist(Floats* twist, Vec3 shift, Vec3 turn) {
  twist[0] += shift.x, twist[1] += shift.y, twist[2] += shift.z;
  twist[3] += turn.x, twist[4] += turn.y, twist[5] += turn.z;
}

class Jacobian {
 public:
  // A shift counts `per_metre` and a turn `per_radian`.
  HEELER_INLINE Jacobian(const ArmView& arm, const Posture* postures, int index, Vec3 point,
                         float per_metre, float per_radian)
      : dims_(arm.dims) {
    for (int dim = 0; dim < dims_; ++dim) {
      for (Floats& each : columns[dim]) each = Floats{};
    }
    add_chain(arm, postures, index, point, per_metre, per_radian);
  }

  // Adds the joints between the base and body `index`. Negative weights subtract that body's
  // motion, which gives the Jacobian relative to it.
  HEELER_INLINE void add_chain(const ArmView& arm, const Posture* postures, int index, Vec3 point,
                               float per_metre, float per_radian) {
    for (int i = index; i > 0; i = arm.body[i].parent) {
      const Body& body = arm.body[i];
      const Frame& frame = postures[i].frame;
      const Vec3 moved = body.slides ? frame.z : cross(frame.z, point - frame.origin);
      add_twist(columns[body.dim], moved * (body.gear * per_metre),
                frame.z * (body.slides ? 0 : body.gear * per_radian));
    }
  }

  // Adds to `changes` the least that makes this twist, by damped least squares.
  HEELER_INLINE void solve(Floats (&twist)[kTwist], Floats damping, Floats* changes) const {
    Floats matrix[kTwist][kTwist] = {};
    for (int i = 0; i < kTwist; ++i) matrix[i][i] = damping;
    for (int dim = 0; dim < dims_; ++dim) {
      HEELER_UNROLLED for (int i = 0; i < kTwist; ++i) {
        HEELER_UNROLLED for (int k = 0; k <= i; ++k) matrix[i][k] +=
            columns[dim][i] * columns[dim][k];
      }
    }
    solve_symmetric(matrix, twist);
    for (int dim = 0; dim < dims_; ++dim) {
      for (int i = 0; i < kTwist; ++i) changes[dim] += columns[dim][i] * twist[i];
    }
  }

  Floats columns[kMaxPointDims][kTwist];

 private:
  int dims_;
};

}  // namespace heeler::planning::arm::inline HEELER_ISA
