// A robot as the kernels take it: the joints that move, and trees of spheres on its bodies.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "heeler/core/buffer.hpp"
#include "heeler/planning/arm/geometry.hpp"

namespace heeler::planning::arm {

struct Dimension {
  std::string name;
  double low, high;  // infinite for a joint that turns without end
};

// Links come after their parents. The first is the base, and has no joint.
struct Link {
  std::string name;
  int parent;
  Pose origin;  // of its joint, in the parent's frame
  Point3 axis;  // a unit vector
  bool slides;
  int dim;  // the joint's value is `state[dim] * gear + offset`, or with -1 just the offset
  double gear, offset;
  double padding;
  std::vector<Sphere> spheres;
};

class Arm {
 public:
  // `checked` is [links, links]: the pairs that must not touch.
  Arm(std::vector<Dimension> dimensions, std::vector<Link> links,
      std::vector<std::uint8_t> checked);
  Arm(const Arm&) = delete;

  int dims() const { return view_.dims; }
  const ArmView& view() const { return view_; }
  const std::vector<Dimension>& dimensions() const { return dimensions_; }
  const std::vector<Link>& links() const { return links_; }
  const std::vector<Tool>& tools() const { return tools_; }  // each link's frame
  const std::vector<Spot>& tips() const { return tips_; }    // the end of each arm
  Spot middle_of(int body) const;
  // In the base's frame, round all that a body can ever cover.
  const Sphere& range(int body) const { return ranges_[body]; }
  double length() const { return length_; }

  // States count as touching when they are this near to it, which is far more than rounding.
  // The planners keep twice as much, so that each state of their paths passes.
  float margin() const { return static_cast<float>(1e-5 * std::max(length_, 1.0) * coarseness_); }

  // The same state in floats, with each endless joint within half a turn of zero.
  void narrow(const double* state, float* out, int stride) const {
    for (int i = 0; i < dims(); ++i) out[i * stride] = static_cast<float>(state[i]);
    for (const int i : endless_) {
      out[i * stride] = static_cast<float>(std::remainder(state[i], kTurn));
    }
  }
  const std::vector<int>& endless() const { return endless_; }
  static constexpr double kTurn = 6.283185307179586;

 private:
  struct Part {
    Sphere sphere;  // in its body's frame
    int link;
  };

  std::vector<std::vector<Part>> join_links();
  void plant(std::span<Part> parts, bool is_root);
  void find_levers(int body, std::span<const Part> parts, std::vector<double>& levers);
  void find_tips();
  void find_pairs();
  void publish(const std::vector<std::vector<double>>& levers);
  void find_safe_ranges(const std::vector<std::vector<double>>& levers);
  std::vector<int> joints_between(const Pair& pair) const;

  std::vector<Dimension> dimensions_;
  std::vector<Link> links_;
  std::vector<std::uint8_t> checked_;
  std::vector<int> endless_;
  std::vector<Body> bodies_;
  std::vector<Pose> mounts_;  // each body in its parent's frame, with its joint's value at 0
  std::vector<Tool> tools_;
  std::vector<Spot> tips_;
  std::vector<Cluster> clusters_;
  std::vector<Ball> spheres_;
  std::vector<Pair> pairs_;
  std::vector<Sphere> ranges_;
  std::vector<float> levers_, least_radius_, most_radius_, longest_lever_;
  double length_ = 0;
  double coarseness_ = 1;  // floats hold an angle of many turns less well
  ArmView view_ = {};
};

// A checker with memory of its own, for one thread.
class Workspace {
 public:
  Workspace(const ArmView& arm, const SceneView& scene, float margin)
      : memory_(scratch_rows(arm)), checker_{arm, scene, margin, memory_.data()} {}

  operator const Checker&() const { return checker_; }

 private:
  Buffer<Row> memory_;
  Checker checker_;
};

}  // namespace heeler::planning::arm
