// Forward kinematics, with a state in each lane.
#pragma once

#include "heeler/core/lanes.hpp"
#include "heeler/planning/arm/kernels.hpp"

namespace heeler::planning::arm::inline HEELER_ISA {

struct Vec3 {
  Floats x, y, z;
};

HEELER_INLINE Vec3 spread(const float* a) { return {splat(a[0]), splat(a[1]), splat(a[2])}; }
HEELER_INLINE Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
HEELER_INLINE Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
template <class Scale>
HEELER_INLINE Vec3 operator*(Vec3 a, Scale scale) {
  return {a.x * scale, a.y * scale, a.z * scale};
}
HEELER_INLINE Floats dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
HEELER_INLINE Floats squared(Vec3 a) { return dot(a, a); }
HEELER_INLINE Vec3 cross(Vec3 a, Vec3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

struct Frame {
  Vec3 x, y, z, origin;

  HEELER_INLINE Vec3 along(const float* v) const { return x * v[0] + y * v[1] + z * v[2]; }
  HEELER_INLINE Vec3 at(const float* point) const { return along(point) + origin; }
  HEELER_INLINE Frame at(const Placement<float>& place) const {
    return {along(place.axes[0]), along(place.axes[1]), along(place.axes[2]), at(place.origin)};
  }

  // From the base's frame into this one.
  HEELER_INLINE Vec3 turned(Vec3 v) const { return {dot(x, v), dot(y, v), dot(z, v)}; }
  HEELER_INLINE Vec3 local(Vec3 point) const { return turned(point - origin); }
  HEELER_INLINE Frame local(const Frame& f) const {
    return {turned(f.x), turned(f.y), turned(f.z), local(f.origin)};
  }
};

HEELER_INLINE Frame spread(const Placement<float>& place) {
  return {spread(place.axes[0]), spread(place.axes[1]), spread(place.axes[2]),
          spread(place.origin)};
}

// Turns axis `a` towards axis `b`.
template <class T>
HEELER_INLINE void turn(Vec3& a, Vec3& b, T cosine, T sine) {
  const Vec3 turned = a * cosine + b * sine;
  b = b * cosine - a * sine;
  a = turned;
}

// Taylor series about the nearest multiple of pi, good to 2e-7.
HEELER_INLINE void cosine_and_sine(Floats angle, Floats& cosine, Floats& sine) {
  const Floats rounded = angle * 0.318309886f + 0x1.8p23f, halves = rounded - 0x1.8p23f;
  const Floats a = angle - halves * 3.140625f - halves * 9.67653589793e-4f;
  const Floats a2 = a * a, a4 = a2 * a2, a8 = a4 * a4;
  const Floats c = (1 - a2 * 0.5f) + a4 * (1.f / 24 - a2 * (1.f / 720)) +
                   a8 * (1.f / 40320 - a2 * (1.f / 3628800) + a4 * (1.f / 479001600));
  const Floats s = (1 - a2 * (1.f / 6)) + a4 * (1.f / 120 - a2 * (1.f / 5040)) +
                   a8 * (1.f / 362880 - a2 * (1.f / 39916800));
  const Bits sign = Bits(rounded) << 31;
  cosine = Floats(Bits(c) ^ sign), sine = Floats(Bits(a * s) ^ sign);
}

// What is known of a body in each lane.
struct Posture {
  Frame frame;
  Vec3 velocity, spin;  // of the frame
  Vec3 centre;          // of the ball round it
};
static_assert(sizeof(Posture) <= kRowsOfBody * sizeof(Row));

// Places the bodies for the states in the lanes from `first` on. With `rates`, one for each
// joint, it finds their velocities too.
template <bool kMoving = false>
HEELER_INLINE Posture* pose(const Checker& checker, const Row* states, int first,
                            const float* rates = nullptr) {
  const ArmView& arm = checker.arm;
  Posture* postures = reinterpret_cast<Posture*>(checker.scratch);
  const Floats zero = {}, one = splat(1);
  Frame frame = {{one, zero, zero}, {zero, one, zero}, {zero, zero, one}, {zero, zero, zero}};
  Vec3 velocity = {}, spin = {};
  for (int i = 0;;) {
    Posture& posture = postures[i];
    posture.frame = frame;
    if (kMoving) posture.velocity = velocity, posture.spin = spin;
    if (++i == arm.bodies) return postures;

    const Body& body = arm.body[i];
    if (body.parent != i - 1) {
      frame = postures[body.parent].frame;
      if (kMoving) velocity = postures[body.parent].velocity, spin = postures[body.parent].spin;
    }
    const Floats value = load(states[body.dim] + first) * body.gear + body.offset;
    Vec3 shift = frame.along(body.shift);
    if (body.turn[0] != 1 || body.turn[1] != 0) turn(frame.x, frame.y, body.turn[0], body.turn[1]);
    turn(frame.y, frame.z, body.tilt[0], body.tilt[1]);
    Floats cosine = splat(body.twist[0]), sine = splat(body.twist[1]);
    body.slides ? void(shift = shift + frame.z * value) : cosine_and_sine(value, cosine, sine);
    turn(frame.x, frame.y, cosine, sine);
    frame.origin = frame.origin + shift;
    if (kMoving) {
      velocity = velocity + cross(spin, shift);
      const Vec3 own = frame.z * rates[i];
      body.slides ? void(velocity = velocity + own) : void(spin = spin + own);
    }
  }
}

// One step from each node towards its target, in the lanes from `first` on.
HEELER_INLINE void take_step(int dims, const Row* nodes, const Row* targets, float step, int first,
                             Row* ends) {
  const auto change = [&](int i) { return load(targets[i] + first) - load(nodes[i] + first); };
  Floats square = splat(1e-30f);
  for (int i = 0; i < dims; ++i) square += change(i) * change(i);
  const Floats share = min(step / sqrt(square), splat(1));
  for (int i = 0; i < dims; ++i) store(ends[i] + first, load(nodes[i] + first) + change(i) * share);
}

inline void place(const Checker& checker, const Row* states, const Tool* tools, int count,
                  Row* out) {
  for (int first = 0; first < kBatch; first += kLanes) {
    const Posture* postures = pose(checker, states, first);
    Row* row = out;
    for (const Tool* tool = tools; tool < tools + count; ++tool) {
      const Frame frame = postures[tool->body].frame.at(tool->place);
      const Vec3 vectors[] = {frame.x, frame.y, frame.z, frame.origin};
      for (const Vec3& v : vectors) {
        store(row[0] + first, v.x), store(row[1] + first, v.y), store(row[2] + first, v.z);
        row += 3;
      }
    }
  }
}

}  // namespace heeler::planning::arm::inline HEELER_ISA
