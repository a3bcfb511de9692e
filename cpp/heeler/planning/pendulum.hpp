// A damped point mass on a rod, with a weak motor. A state is the angle from hanging, and its rate.
#pragma once

#include <array>

#include "heeler/core/random.hpp"
#include "heeler/planning/kernels.hpp"
#include "heeler/planning/world.hpp"

namespace heeler::planning {

class Pendulum final : public World {
 public:
  // A node also has the torque that led to it, the seconds that it was held, and its `Spread`.
  static constexpr int kDims = 2, kKeyDims = 3, kControls = 5, kTicks = 32;
  static constexpr bool kHasClearance = false;
  static constexpr std::array kFeatures = {"angle",        "lead",         "speed",
                                           "energy",       "target_angle", "target_lead",
                                           "target_speed", "target_energy"};

  Pendulum(double mass, double length, double damping, double gravity, double max_torque,
           double max_speed, double tolerance);

  int dims() const override { return 2; }
  int width() const override { return 4; }
  std::vector<std::string> features() const override;
  double default_step() const override { return 2; }
  std::string fault(const double* state) const override;
  Result plan(const Query& query, const Options& options) const override;

  void key(const double* state, float* key) const;
  bool admits(const double* state) const;
  void draw(Stream& stream, double* state) const;
  bool steer(const double* from, const double* target, Stream& stream, double* to) const;
  double gap(const double* a, const double* b) const;
  bool is_at(const double* state, const double* goal) const;
  void describe(const Row* nodes, const Row* targets, Row* rows) const;

 private:
  Swing swing_;
  double max_torque_, tolerance_;
  std::array<float, 3> goal_ = {};  // the key that features refer to, in the copy that plans
};

}  // namespace heeler::planning
