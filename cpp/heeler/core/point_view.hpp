// A `PointIndex` as the kernels see it.
#pragma once

namespace heeler {

// Points lie in blocks: 16 of the first coordinate, then 16 of the second, and so on.
constexpr int kPointBlock = 16;
constexpr int kMaxPointDims = 64;
// Up to this many points, looking at them all is faster than walking a tree.
constexpr int kFlatPoints = 1024;
constexpr int kLeafPoints = 64;
// The coordinate of the unused places in a block.
constexpr float kFarAway = 1e18f;

struct PointNode {
  int count;     // of the points below it
  int children;  // the first of two neighbouring nodes, or 0 in a leaf
  int leaf;
  int axis;
  float split;
};

struct PointView {
  int dims, size;
  const float* points;     // all of them, in the order of their numbers
  const PointNode* nodes;  // of the k-d tree, root first, once there are over kFlatPoints
  const float* boxes;      // for each node, the least and then the greatest coordinates below it
  const float* leaves;     // kLeafPoints points for each leaf
  const int* numbers;      // of those points
};

struct Neighbour {
  int number;
  float squared;  // distance
};

}  // namespace heeler
