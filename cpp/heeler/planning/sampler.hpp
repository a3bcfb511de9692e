// Rejection sampling, after Zhang, Huh and Lee, "Learning Implicit Sampling Distributions for
// Motion Planning" (2018). It departs from the paper in judging a batch of samples at a time, so
// a sample's features may be a few nodes out of date.
#pragma once

#include <bit>

#include "heeler/planning/tracer.hpp"

namespace heeler::planning {

// Draws states of the whole world, each for the node nearest to it.
template <class W>
struct GlobalSource {
  // A world that steers finds the nodes at once, and moves the targets to suit them.
  static constexpr bool kGivesKeys = W::kSteers, kFromNearest = !W::kSteers;

  double goal_bias;

  void draw(Search<W>& search, const Tree<W>& tree, Batch<W>& batch) {
    if constexpr (W::kSteers) {
      draw_steered(search, tree, batch);
    } else {
      for (auto& target : batch.targets) search.world.draw(search.stream, target);
      draw_goals(search, batch);
    }
  }

  // Gives a bit for each lane that now has a goal.
  unsigned draw_goals(Search<W>& search, Batch<W>& batch) {
    unsigned lanes = 0;
    for (; goal_bias > 0 && next_goal < kBatch; next_goal += 1 / goal_bias) {
      const int goal = below(search.goals(), static_cast<std::uint32_t>(search.stream.bits()));
      std::copy_n(search.goal(goal), search.dims(), batch.targets[static_cast<int>(next_goal)]);
      lanes |= 1 << static_cast<int>(next_goal);
    }
    next_goal -= kBatch;
    return lanes;
  }

  void draw_steered(Search<W>& search, const Tree<W>& tree, Batch<W>& batch) {
    const W& world = search.world;
    const auto find_keys = [&](unsigned lanes) {
      for (; lanes; lanes &= lanes - 1) batch.find_keys(world, std::countr_zero(lanes));
    };
    world.draw_keys(search.stream, batch.keys);
    const unsigned goals = draw_goals(search, batch);
    find_keys(goals);
    search.kernels.nearest_to_each(tree.index().view(), batch.keys[0], batch.nodes);
    // A stuck node at the tree's rim would take nearly all samples, so it passes half of them on.
    const std::uint64_t coins = search.stream.bits();
    for (int lane = 0; lane < kBatch; ++lane) {
      if (tree.nodes[batch.nodes[lane]].failures < W::kStuck || coins >> lane & 1) continue;
      batch.nodes[lane] = below(tree.size(), static_cast<std::uint32_t>(search.stream.bits()));
    }
    batch.find_node_keys(tree);
    world.steer_keys(batch.node_keys, batch.keys, batch.failures, search.step);
    // Only a straight line ends at a goal, so half of those stay as they are.
    const unsigned straight = goals & coins >> kBatch;
    find_keys(straight);
    for (int lane = 0; lane < kBatch; ++lane) {
      if (!(straight >> lane & 1)) world.state_at(batch.keys, lane, batch.targets[lane]);
    }
  }

  void describe(const Search<W>&, const Batch<W>&, Row*) const {}

  double next_goal = 0;  // goals come at even intervals, which saves a random number a sample
};

// Hands one tree the samples of a `Source` that the sampler accepts.
template <class W, class Source>
class SampleStream {
 public:
  SampleStream(Search<W>& search, Tracer<W>* tracer, int side, Source source)
      : search_(search),
        tracer_(tracer),
        tree_(search.trees[side]),
        source_(std::move(source)),
        sampler_(&search.options.sampler) {
    const Tree<W>& other = search.trees[1 - side];
    search.world.key(other.state(other.nearest(tree_.state(0))), aim_);
  }

  Source& source() { return source_; }

  // Accepts all from the next batch on.
  void stop_rejecting() {
    static const Sampler kUniform;
    sampler_ = &kUniform;
  }

  HEELER_INLINE Sample next() {
    if (tracer_) tracer_->settle();
    while (!(accepted_ >> lane_)) {
      pass(kBatch - lane_);
      refill();
      if constexpr (W::kScreens) screen();
    }
    pass(std::countr_zero(accepted_ >> lane_));
    count(1);
    const int lane = lane_++;
    const int screened = W::kScreens && blocked_ >> lane & 1 ? batch_.nodes[lane] : -1;
    if (Source::kFromNearest && tree_.size() != searched_size_) {
      batch_.nodes[lane] = tree_.nearest(batch_.targets[lane]);
    }
    if (tracer_) record(lane, 1, true);
    return {batch_.nodes[lane], batch_.targets[lane], batch_.nodes[lane] == screened};
  }

 private:
  void count(int samples) {
    Result& result = search_.result;
    if ((result.samples += samples) <= search_.options.max_samples) return;
    result.samples = search_.options.max_samples;
    throw GiveUp{Outcome::max_samples};
  }

  HEELER_INLINE void pass(int rejected) {
    // One lane of each batch speaks for the rejections.
    const bool witnessed = tracer_ && lane_ <= witness_ && witness_ < lane_ + rejected;
    if (witnessed) record(witness_, kBatch, false);
    search_.result.rejected +=
        std::min<std::int64_t>(rejected, search_.options.max_samples - search_.result.samples);
    lane_ += rejected;
    count(rejected);
  }

  [[gnu::noinline]] void refill() {
    search_.deadline.tick(kBatch);
    source_.draw(search_, tree_, batch_);
    lane_ = 0;
    witness_ = (witness_ + 1) % kBatch;
    accepted_ = (1 << kBatch) - 1;
    searched_size_ = 0;
    const bool judged =
        sampler_->kind != Sampler::Kind::uniform && search_.result.samples >= sampler_->onset;
    const bool described = judged || tracer_;
    if (!described && !W::kScreens) return;

    for (int lane = 0; lane < kBatch && !Source::kGivesKeys; ++lane) {
      batch_.find_keys(search_.world, lane);
    }
    if (Source::kFromNearest) {
      search_.kernels.nearest_to_each(tree_.index().view(), batch_.keys[0], batch_.nodes);
      searched_size_ = tree_.size();
    }
    if (!Source::kGivesKeys) batch_.find_node_keys(tree_);
    if (!described) return;
    describe(search_, tree_, batch_, aim_, features_);
    source_.describe(search_, batch_, features_);
    if constexpr (W::kHasClearance) std::copy_n(features_[kCommonFeatures], kBatch, excess_);
    if (!judged) return void(std::fill_n(chances_, kBatch, 1));
    judge();
    accepted_ = search_.kernels.toss(chances_, search_.stream.bits());
  }

  // For a world that checks many states as fast as one, one look finds most of the blocked steps.
  void screen() {
    blocked_ = 0;
    if (std::popcount(accepted_) < 3) return;
    if constexpr (W::kSteers) {
      blocked_ =
          search_.world.surely_blocked(batch_.node_keys, batch_.keys, search_.step, accepted_);
    } else {
      double edges[kBatch * 2 * Sizes<W>::kMaxWidth];
      const int dims = search_.dims();
      for (int lane = 0; lane < kBatch; ++lane) {
        const double *from = tree_.state(batch_.nodes[lane]), *target = batch_.targets[lane];
        double* end = std::copy_n(from, dims, edges + 2 * lane * dims);
        search_.step_towards(from, target, search_.step / distance(from, target, dims), end);
      }
      blocked_ = search_.world.surely_blocked(edges, accepted_);
    }
  }

  void judge() {
    if (sampler_->kind == Sampler::Kind::network) {
      const int layers = static_cast<int>(sampler_->widths.size()) - 1;
      return search_.kernels.judge({layers, sampler_->widths.data(), sampler_->weights.data()},
                                   features_, chances_);
    }
    const bool near = sampler_->kind == Sampler::Kind::dynamic_domain;
    const float threshold = static_cast<float>(std::isnan(sampler_->threshold)
                                                   ? near * search_.step
                                                   : sampler_->threshold / search_.world.unit());
    for (int lane = 0; lane < kBatch; ++lane) {
      const bool liked = near ? excess_[lane] <= threshold : excess_[lane] >= threshold;
      chances_[lane] = liked ? kMostChance : kLeastChance;
    }
  }

  void record(int lane, float weight, bool accepted) {
    tracer_->record(features_, batch_, lane,
                    {weight, chances_[lane], float(accepted), 0, excess_[lane], 0, 0, 0, 0});
  }

  Search<W>& search_;
  Tracer<W>* tracer_;
  const Tree<W>& tree_;
  Source source_;
  const Sampler* sampler_;
  float aim_[Sizes<W>::kMaxKey];

  Batch<W> batch_;
  alignas(64) Row features_[kFeatureCount<W>] = {}, chances_ = {}, excess_ = {};
  unsigned accepted_ = 0, blocked_ = 0;  // a bit for each lane
  int lane_ = kBatch, witness_ = 0;
  int searched_size_ = 0;  // of the tree, when the batch's nearest nodes were found
};

}  // namespace heeler::planning
