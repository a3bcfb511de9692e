// The SIMD kernels of arms, and the plain structs that they take. A lane holds one state.
#pragma once

#include <cstddef>
#include <cstdint>

#include "heeler/planning/kernels.hpp"

namespace heeler::planning::arm {

constexpr int kMaxBodies = 256;

// Where a frame lies in another: its three axes, and its origin.
template <class T>
struct Placement {
  T axes[3][3], origin[3];
};

struct Ball {
  float centre[3], radius;
};

// A ball round some of a body's spheres. A tree of them is stored parents first.
struct Cluster {
  Ball bound;
  int next;          // the first cluster that is not within this one
  int first, count;  // of a leaf's spheres, which are all of one link. Others have none
  int link;
  float padding;  // of that link, against obstacles
};

// The links that move as one. Body 0 is the base, and each other turns about its own z axis or
// slides along it.
struct Body {
  int parent;
  // From the parent's frame: a shift, a turn about z, a tilt about x, and then the joint.
  float shift[3], turn[2], tilt[2];  // cosine and sine
  bool slides;
  float twist[2];  // a sliding joint's fixed turn about z
  int dim;         // the joint's value is `state[dim] * gear + offset`
  float gear, offset;
  int first, end;  // of its clusters, the first of which is round all the others
  float spread;    // from that one's centre to the furthest centre of a sphere
};

// Two bodies that could touch. They cannot while `state[dim]` is from `low` to `high`.
struct Pair {
  int a, b;
  int dim;
  float low, high;
};

// What can collide is a mover: each body against the scene, and after those each pair.
struct ArmView {
  int dims, bodies, pairs, links;
  const Body* body;
  const Pair* pair;
  const Cluster* clusters;
  const Ball* spheres;
  const std::uint8_t* checked;  // [links, links]
  int movers;                   // rounded up to whole batches
  // [bodies, movers]: the most that a unit of a joint's motion shifts any centre of a mover.
  const float* levers;
  const float *least_radius, *most_radius;  // [movers], summed over a pair
  const float* longest_lever;               // [bodies]
  float finest;  // a shift so short that nothing but the margin can be lost along it
};

// A box round some points or triangles. A tree of them is stored parents first.
struct Bin {
  float low[3], high[3];
  int next;          // the first bin that is not within this one
  int first, count;  // of a leaf's contents. Others have none
};

// In its own frame it has the corners (0, 0), (base, 0) and `apex`.
struct Triangle {
  Placement<float> place;
  float base, apex[2];
  float inverse_squares[2];  // of the two sides that meet at the apex
};

// It is all that lies within `radius` of its form, so a box also makes spheres and capsules.
struct Obstacle {
  enum class Form { box, cylinder, points, triangles } form;
  Placement<float> place;
  float half[3];  // of a box's sides; of a cylinder's diameter, twice, and its length
  float radius;
  int bins;
  const Bin* bin;
  const float* points;
  const Triangle* triangles;
};

struct SceneView {
  int obstacles, batches;
  const Obstacle* obstacle;
  const Row* extents;              // [batches, 6]: the least x, y and z, and then the greatest
  const std::uint16_t* reachable;  // [bodies, batches]: a bit for each obstacle
  const std::uint8_t* forbidden;   // [obstacles, links]
};

// Is told that in these lanes `link` touches `other`: a link, or after the links an obstacle.
struct Witness {
  void (*call)(void* context, int link, int other, unsigned lanes);
  void* context;
};

struct Checker {
  ArmView arm;
  SceneView scene;
  float margin;  // things this near count as touching
  Row* scratch;
};

constexpr std::size_t kRowsOfBody = 24, kRowsOfMovers = 5;
static constexpr std::size_t scratch_rows(const ArmView& arm) {
  return kRowsOfBody * arm.bodies + kRowsOfMovers * arm.movers / kBatch;
}

// A place on a body.
struct Tool {
  int body;
  Placement<float> place;
};

// The poses that satisfy an inverse kinematics goal. Each of its frames moves with a body.
struct GoalRegion {
  // The tool's origin must be within `radius` of a box that is centered in this frame.
  Tool position_frame;
  float half_extents[3], radius;
  bool is_cylinder;  // `radius` then applies along x and y only
  // The target orientation is given in this frame, and the rotation error is measured about its
  // axes. The bound for an angle tolerance t is 2 sin(t / 2).
  Tool orientation_frame;
  float rotation_bounds[3];
};

// Where inverse kinematics is to bring a tool.
struct Aim {
  Tool tool;
  Placement<float> place;
  bool oriented;             // or else only its origin matters
  float distance, angle;     // that it may be off by
  float length;              // of the arm, which makes distances comparable with angles
  const float *low, *high;   // [dims]
  const GoalRegion* region;  // null for an exact pose in the base's frame
};

// A point of a body.
struct Spot {
  int body;
  float point[3];
};

// What a sampler looks at.
struct Landmarks {
  Tool hand;
  Spot spots[4];  // the hand, and the middle of the palm, the forearm and the upper arm
  float length;   // of the robot
};

constexpr int kMaxTips = 4;

struct Steering {
  const Spot* tips;  // the ends of the arms
  int count;
  float length;             // of the robot
  const float* furthest;    // [kBatch]: that each target may lie from its node
  const float *low, *high;  // [dims]
};

// States are a row for each dimension.
struct ArmKernels {
  // 12 rows for each tool: its axes and origin.
  void (*place)(const Checker& checker, const Row* states, const Tool* tools, int count, Row* out);
  // Those of `lanes` that collide. With a witness, it looks for all contacts.
  unsigned (*collide)(const Checker& checker, const Row* states, unsigned lanes,
                      const Witness* witness);
  // The same, after one step from each node towards its target.
  unsigned (*screen)(const Checker& checker, const Row* nodes, const Row* targets, float step,
                     unsigned lanes);
  // The line from `from` to `from + change` is cut into parts of this share, and a rest. It gives
  // the share of the line that its first free parts make up.
  float (*sweep)(const Checker& checker, const float* from, const float* change, float part);
  // Moves the states towards the aim, and gives the lanes that got there.
  unsigned (*reach)(const Checker& checker, const Aim& aim, Row* states);
  // Uniform states.
  void (*draw)(int dims, const float* low, const float* high, std::uint64_t bits, Row* states);
  // Moves each target to where a tree should grow for it.
  void (*steer)(const Checker& checker, const Steering& how, const Row* nodes, Row* targets);
  // The squared distance from an obstacle's form to points in its frame.
  void (*measure)(const Obstacle& obstacle, const Row* points, Row& squares);
  // The features that space.cpp names.
  void (*describe)(const Checker& checker, const Landmarks& marks, float step, const Row* nodes,
                   const Row* targets, Row* features);
};

}  // namespace heeler::planning::arm
