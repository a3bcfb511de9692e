// An arm among obstacles.
#pragma once

#include <memory>

#include "heeler/planning/arm/arm.hpp"
#include "heeler/planning/arm/shape.hpp"
#include "heeler/planning/world.hpp"

namespace heeler::planning::arm {

constexpr double kMaxValue = 1e6;  // of a joint, even one that turns without end

// One shape of an object in the scene.
struct Thing {
  std::string name;
  std::shared_ptr<const Shape> shape;
  Pose pose;  // in the base's frame
  double radius;
};

class ArmWorld final : public World {
 public:
  // `forbidden` is [things, links]: what must not touch. `hand` is a link.
  ArmWorld(std::shared_ptr<const Arm> arm, std::vector<Thing> things,
           std::vector<std::uint8_t> forbidden, int hand);
  ArmWorld(const ArmWorld&) = delete;

  int dims() const override { return arm_->dims(); }
  std::vector<std::string> features() const override;
  double default_step() const override;
  std::string fault(const double* state) const override;
  Result plan(const Query& query, const Options& options) const override;

  const Arm& arm() const { return *arm_; }
  const Landmarks& landmarks() const { return landmarks_; }

  // For states, or with twice the margin for the planners.
  Workspace workspace(int margins = 1) const {
    return {arm_->view(), scene_, arm_->margin() * margins};
  }

  // Each of these takes up to a batch of states.
  unsigned valid(const Checker& checker, const double* states, int count) const;
  void place(const Checker& checker, const double* states, int count, std::span<const Tool> tools,
             double* matrices) const;
  // The other is a link, or after the links a thing. A contact may come several times.
  struct Contact {
    int link, other;
    unsigned lanes;
    bool inside = false;
  };
  std::vector<Contact> contacts(const Checker& checker, const double* states, int count) const;

  // Whether all of the way is free. The first state must be valid.
  bool connects(const Checker& checker, const double* from, const double* to) const;

  // A joint that is past its limit, or -1.
  int past_limit(const double* state) const;

 private:
  void fill(const double* states, int count, Row* rows) const;
  void find_enclosed(const Checker& checker, const Row* states, unsigned lanes,
                     std::vector<Contact>& found) const;

  std::shared_ptr<const Arm> arm_;
  std::vector<Thing> things_;
  std::vector<std::uint8_t> forbidden_;
  Landmarks landmarks_;
  std::vector<int> solids_;
  std::vector<Obstacle> obstacles_;
  Buffer<Row> extents_;
  std::vector<std::uint16_t> reachable_;
  SceneView scene_;
};

}  // namespace heeler::planning::arm
