// A box of states, of which a function says which are valid.
#pragma once

#include <array>
#include <functional>
#include <memory>

#include "heeler/core/random.hpp"
#include "heeler/planning/deadline.hpp"
#include "heeler/planning/kernels.hpp"
#include "heeler/planning/world.hpp"

namespace heeler::planning {

class FunctionWorld final : public World {
 public:
  static constexpr int kDims = 0, kKeyDims = 0, kControls = 0, kEdgesAtOnce = 16, kTicks = 1;
  static constexpr bool kHasClearance = false, kScreens = true;
  static constexpr std::array<const char*, 0> kFeatures = {};

  // Sets a flag for each of `count` states.
  using Validity = std::function<void(const double* states, std::size_t count, char* valid)>;

  FunctionWorld(States low, States high, double resolution, Validity is_valid);

  int dims() const override { return static_cast<int>(low_.size()); }
  std::vector<std::string> features() const override;
  double default_step() const override { return diagonal_ / 10; }
  std::string fault(const double* state) const override;
  Result plan(const Query& query, const Options& options) const override;

  double key_scale() const { return 64 / diagonal_; }
  void key(const double* state, float* key) const;
  bool admits(const double* state) const;
  void confine(double* state) const;
  void draw(Stream& stream, double* state) const;
  int free_edges(const double* chain, int edges) const;
  unsigned surely_blocked(const double* edges, unsigned lanes) const;
  void describe(const Row*, const Row*, Row*) const {}

 private:
  struct Checks;

  States low_, high_;
  double diagonal_, resolution_;
  // Shared, as a copy of a Python function would need the GIL.
  std::shared_ptr<const Validity> is_valid_;
  Deadline* deadline_ = nullptr;  // only in the copy that a plan makes
};

}  // namespace heeler::planning
