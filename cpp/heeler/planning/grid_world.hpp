// A round robot on an occupancy grid. Planning is in cells, and users' states are in the map's own
// frame, which may be scaled, turned and moved.
#pragma once

#include <array>

#include "heeler/core/random.hpp"
#include "heeler/planning/deadline.hpp"
#include "heeler/planning/kernels.hpp"
#include "heeler/planning/lattice.hpp"
#include "heeler/planning/world.hpp"

namespace heeler::planning {

struct Frame {
  double resolution, x, y, cosine, sine;

  Point to_cells(const double* state) const {
    const double dx = state[0] - x, dy = state[1] - y;
    return {(cosine * dx + sine * dy) / resolution, (cosine * dy - sine * dx) / resolution};
  }
  void from_cells(double* state) const {
    const double column = state[0] * resolution, row = state[1] * resolution;
    state[0] = x + (cosine * column - sine * row);
    state[1] = y + (sine * column + cosine * row);
  }
};

class GridWorld final : public World {
 public:
  static constexpr int kDims = 2, kKeyDims = 2, kControls = 0, kEdgesAtOnce = 1, kTicks = 512;
  static constexpr bool kHasClearance = true;
  static constexpr std::array kFeatures = {"excess", "target_clearance", "room", "target_room"};

  GridWorld(const bool* blocked, int rows, int columns, double radius, Frame frame);

  int dims() const override { return 2; }
  std::vector<std::string> features() const override;
  double default_step() const override { return default_step_ * unit(); }
  std::string fault(const double* state) const override;
  Result plan(const Query& query, const Options& options) const override;

  // In the map's frame and units.
  double wall_distance(const double* state) const;
  bool is_free(const double* a, const double* b) const {
    const Point from = frame_.to_cells(a), to = frame_.to_cells(b);
    return occupancy_.on_map(from) && occupancy_.on_map(to) && occupancy_.clear(from, to);
  }
  bool connects(const double* a, const double* b) const;

  const Occupancy& occupancy() const { return occupancy_; }
  const Frame& frame() const { return frame_; }

  // The planners' side, in cells.
  double unit() const { return frame_.resolution; }
  void key(const double* state, float* key) const {
    key[0] = static_cast<float>(state[0]), key[1] = static_cast<float>(state[1]);
  }

  bool admits(const double* state) const {
    const double near[] = {clamp(state[0], 0.0, columns_ - kMargin),
                           clamp(state[1], 0.0, rows_ - kMargin)};
    return (near[0] == state[0]) & (near[1] == state[1]) & !Field::is_closed(field_.at(near));
  }

  void draw(Stream& stream, double* state) const {
    do {
      const std::uint64_t bits = stream.bits();
      const Node patch = Node::of(patches_[below(patches_.size(), bits >> 32)]);
      state[0] = patch.x + (bits & 0xffff) * patch_unit_;
      state[1] = patch.y + (bits >> 16 & 0xffff) * patch_unit_;
    } while (patch_unit_ > 0x1p-16 && !admits(state));
  }

  // A few looks at the distance field settle most edges, with no branch that is hard to predict.
  HEELER_INLINE int free_edges(const double* chain, int) const {
    constexpr int kLooks = 6;
    const double *a = chain, *b = chain + 2, dx = b[0] - a[0], dy = b[1] - a[1];
    if (!occupancy_.on_map({b[0], b[1]})) return false;
    Field::Code least = 0xffff;
    for (int i = 0; i < kLooks; ++i) {
      const double t = (i + 0.75) / kLooks, look[] = {a[0] + t * dx, a[1] + t * dy};
      least = min(least, field_.at(look));
    }
    if (Field::is_closed(least)) return false;
    const double spare = field_.least_clearance(least) * (kLooks / 0.75);
    if (spare * std::abs(spare) > dx * dx + dy * dy) return true;
    return occupancy_.clear({a[0], a[1]}, {b[0], b[1]});
  }

  void describe(const Row* nodes, const Row* targets, Row* __restrict rows) const {
    // In floats, a key may have been rounded up to the map's edge.
    int at[kBatch], to[kBatch];
    for (int first = 0; first < kBatch; first += kLanes) {
      const auto cells = [&](const Row* keys) {
        const Floats x = clamp(load(keys[0] + first), splat(0), splat(columns_ - 1));
        const Floats y = clamp(load(keys[1] + first), splat(0), splat(rows_ - 1));
        return to_ints(y) * columns_ + to_ints(x);
      };
      store(at + first, cells(nodes)), store(to + first, cells(targets));
    }
    Field::Code node[kBatch], target[kBatch];
    for (int lane = 0; lane < kBatch; ++lane) {
      node[lane] = field_.at(at[lane]), target[lane] = field_.at(to[lane]);
    }
    Row* own = rows + kCommonFeatures;
    for (int lane = 0; lane < kBatch; ++lane) {
      own[0][lane] = rows[kDistance][lane] - field_.clearance(node[lane]);
      own[1][lane] = field_.clearance(target[lane]);
      own[2][lane] = Field::room(node[lane]);
      own[3][lane] = Field::room(target[lane]);
    }
  }

 private:
  void find_patches();
  void search_lattice(const Query& query, const Options& options, Deadline& deadline,
                      Result& result) const;

  int rows_, columns_;
  Frame frame_;
  Occupancy occupancy_;
  Field field_;
  Lattice lattice_;
  double default_step_ = 1;

  // The first cells of the square patches that may hold free states, and 1 / 65536 of their side.
  std::vector<std::uint32_t> patches_;
  double patch_unit_ = 0;
};

}  // namespace heeler::planning
