// Expansive space trees (Hsu, Latombe and Motwani 1997). A node is picked with the weight
// 1 / neighbours, where its neighbours are the nodes in its cell of a grid. Unlike the original, it
// leans towards the newest cells and their newest nodes, which nearly halves its cost.
#pragma once

#include "heeler/core/numbering.hpp"
#include "heeler/planning/rrt.hpp"

namespace heeler::planning {

// Draws a node where the tree is sparse, and a state within a step of it.
template <class W>
class LocalSource {
 public:
  static constexpr bool kGivesKeys = false, kFromNearest = false;

  explicit LocalSource(double step) : per_cell_(static_cast<float>(kCellsInStep / step)) {
    cells_.reserve(128);
    members_.reserve(1024);
  }

  void draw(Search<W>& search, const Tree<W>& tree, Batch<W>& batch) {
    for (; filed_ < tree.size(); ++filed_) file(search, tree, filed_);
    // Stages keep the chains of loads short. A blocked target is drawn again, up to a point.
    Stream stream = search.stream;
    for (int lane = 0, round = 0; lane < kBatch; ++round) {
      for (; spare_ < kBatch && lane < kBatch; ++spare_) {
        batch.nodes[lane] = drawn_.nodes[spare_];
        std::copy_n(drawn_.targets[spare_], search.dims(), batch.targets[lane]);
        crowding_[lane] = drawn_crowding_[spare_];
        lane += admitted_[spare_] | (round > 64);
      }
      if (lane < kBatch) draw_more(search, tree, stream);
    }
    search.stream = stream;
  }

  void describe(const Search<W>& search, const Batch<W>& batch, Row* rows) const {
    std::uint32_t keys[kBatch] = {};
    for (int axis = 0; axis < search.key_dims(); ++axis) {
      for (int lane = 0; lane < kBatch; ++lane)
        keys[lane] = mix(keys[lane], batch.keys[axis][lane]);
    }
    for (int lane = 0; lane < kBatch; ++lane) {
      rows[kCrowding][lane] = crowding_[lane];
      const Tally tally = tally_[keys[lane] >> tally_shift_];
      rows[kTargetCrowding][lane] = tally.nodes;
      rows[kTargetFailures][lane] = tally.failures;
    }
  }

  // The way to this target was blocked.
  void note_failure(const Search<W>& search, const double* target) {
    float key[Sizes<W>::kMaxKey];
    search.world.key(target, key);
    std::uint32_t hash = 0;
    for (int i = 0; i < search.key_dims(); ++i) hash = mix(hash, key[i]);
    ++tally_[hash >> tally_shift_].failures;
  }

  std::size_t cells() const { return cells_.size(); }

 private:
  static constexpr double kCellsInStep = 2.5;

  struct Cell {
    std::uint32_t begin, count;  // in `members_`
    std::uint32_t key;
  };

  void draw_more(const Search<W>& search, const Tree<W>& tree, Stream& stream) {
    alignas(64) Row offsets[Sizes<W>::kMaxWidth], shares[2];
    search.kernels.scatter(search.dims(), stream.bits(), offsets, shares);
    // The shares are mostly small, which makes the last ones likelier.
    const auto lately = [](int count, double share) { return count - 1 - int(count * share); };
    for (int i = 0; i < kBatch; ++i) {
      const Cell cell = cells_[lately(static_cast<int>(cells_.size()), shares[0][i])];
      drawn_.nodes[i] = members_[cell.begin + lately(cell.count, shares[1][i])];
      drawn_crowding_[i] = static_cast<float>(static_cast<int>(cell.count));
    }
    for (int i = 0; i < kBatch; ++i) {
      double* target = drawn_.targets[i];
      const double* centre = tree.state(drawn_.nodes[i]);
      for (int k = 0; k < search.dims(); ++k) target[k] = centre[k] + search.step * offsets[k][i];
      search.world.confine(target);
      admitted_[i] = search.world.admits(target);
    }
    spare_ = 0;
  }

  // Hashes one more coordinate of a cell. Adding 1.5 * 2^23 leaves a whole number in the last bits.
  std::uint32_t mix(std::uint32_t hash, float coordinate) const {
    return (hash + std::bit_cast<std::uint32_t>(coordinate * per_cell_ + 0x1.8p23f)) * kGoldenRatio;
  }

  void file(const Search<W>& search, const Tree<W>& tree, int node) {
    std::uint32_t key = 0;
    for (int i = 0; i < search.key_dims(); ++i) key = mix(key, tree.index().coordinate(node, i));
    const std::size_t number = numbering_.number(key);
    if (number == cells_.size()) cells_.push_back({0, 0, key});
    if (cells_.size() * 8 > tally_.size() && tally_shift_ > 8) {
      tally_.assign(tally_.size() * 4, {});
      tally_shift_ -= 2;
      for (const Cell& each : cells_) tally_[each.key >> tally_shift_].nodes += each.count;
    }
    ++tally_[key >> tally_shift_].nodes;
    Cell& cell = cells_[number];
    // A full cell moves to the end, with twice the room.
    if (cell.count == 0 || (cell.count >= 4 && std::has_single_bit(cell.count))) {
      const auto end = static_cast<std::uint32_t>(members_.size());
      members_.resize(end + std::max(4u, 2 * cell.count));
      std::copy_n(&members_[cell.begin], cell.count, &members_[end]);
      cell.begin = end;
    }
    members_[cell.begin + cell.count++] = node;
  }

  float per_cell_;
  int filed_ = 0;
  Numbering numbering_;
  std::vector<Cell> cells_;
  std::vector<int> members_;
  Row crowding_ = {};
  // The cells' counts by the first bits of their keys. A rare mix-up is cheaper than a branch.
  struct Tally {
    float nodes, failures;
  };
  std::vector<Tally> tally_ = std::vector<Tally>(1 << 10);
  int tally_shift_ = 32 - 10;

  // Draws that wait for a place in a batch, from `spare_` on.
  Batch<W> drawn_ = {};
  Row drawn_crowding_ = {};
  bool admitted_[kBatch] = {};
  int spare_ = kBatch;
};

// Each new node tries one straight edge to the nearest node of the other tree. With controls there
// is one tree.
template <class W>
void est(Search<W>& search, Tracer<W>* tracer) {
  SampleStream<W, LocalSource<W>> samples[] = {
      {search, tracer, 0, LocalSource<W>(search.key_step())},
      {search, tracer, 1, LocalSource<W>(search.key_step())}};
  if (Sizes<W>::kStraight) search.result.nodes += search.goals();
  for (unsigned turn = 0;; ++turn) {
    const int side = Sizes<W>::kStraight &&
                     side_for(turn, 16, samples[0].source().cells(), samples[1].source().cells());
    const Sample sample = samples[side].next();
    const int node = search.grow(side, sample);
    if (node == sample.node) {
      samples[side].source().note_failure(search, sample.target);
      continue;
    }
    if constexpr (Sizes<W>::kStraight) {
      const double* state = search.trees[side].state(node);
      const auto [met, joined] =
          search.join(1 - side, search.trees[1 - side].nearest(state), state);
      if (!joined) continue;
      return side ? search.finish(met, node) : search.finish(node, met);
    } else if (completes(search, node)) {
      return;
    }
  }
}

}  // namespace heeler::planning
