// What a sampler knows of each sample. None of it takes a test of an edge or a ray.
#pragma once

#include <string>

#include "heeler/planning/search.hpp"

namespace heeler::planning {

// Suggestions to grow a tree from a node towards a target.
template <class W>
struct Batch {
  double targets[kBatch][Sizes<W>::kMaxWidth];
  int nodes[kBatch];
  // The keys of the targets and of the nodes, if something needs them.
  alignas(64) Row keys[Sizes<W>::kMaxKey], node_keys[Sizes<W>::kMaxKey], failures;

  HEELER_INLINE void find_keys(const W& world, int lane) {
    float key[Sizes<W>::kMaxKey];
    world.key(targets[lane], key);
    for (int axis = 0; axis < Sizes<W>{world}.key_dims(); ++axis) keys[axis][lane] = key[axis];
  }

  HEELER_INLINE void find_node_keys(const Tree<W>& tree) {
    for (int lane = 0; lane < kBatch; ++lane) {
      for (int axis = 0; axis < tree.key_dims(); ++axis) {
        node_keys[axis][lane] = tree.index().coordinate(nodes[lane], axis);
      }
      failures[lane] = tree.nodes[nodes[lane]].failures;
    }
  }
};

template <class W>
constexpr int kFeatureCount = kCommonFeatures + static_cast<int>(W::kFeatures.size());

template <class W>
std::vector<std::string> feature_names() {
  std::vector<std::string> names = {"distance",        "remaining", "approach", "alignment",
                                    "failures",        "tree_size", "crowding", "target_crowding",
                                    "target_failures", "step"};
  names.insert(names.end(), W::kFeatures.begin(), W::kFeatures.end());
  return names;
}

// Fills in all but those of EST's cells. `aim` is the key of the state that the tree has to reach.
template <class W>
void describe(const Search<W>& search, const Tree<W>& tree, const Batch<W>& batch, const float* aim,
              Row* rows) {
  alignas(64) Row parents[Sizes<W>::kMaxKey];
  for (int lane = 0; lane < kBatch; ++lane) {
    const int node = batch.nodes[lane], parent = tree.nodes[node].grown_from;
    for (int axis = 0; axis < search.key_dims(); ++axis) {
      parents[axis][lane] = tree.index().coordinate(parent < 0 ? node : parent, axis);
    }
  }
  std::copy_n(batch.failures, kBatch, rows[kFailures]);
  std::fill_n(rows[kTreeSize], kBatch, static_cast<float>(tree.size()));
  std::fill_n(rows[kStep], kBatch, static_cast<float>(search.key_step()));
  search.kernels.measure(search.key_dims(), parents, batch.node_keys, batch.keys, aim, rows);
  search.world.describe(batch.node_keys, batch.keys, rows);
}

}  // namespace heeler::planning
