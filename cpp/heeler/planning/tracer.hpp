// Records a sampler's decisions, with what each cost, for training and for pictures.
#pragma once

#include "heeler/planning/features.hpp"

namespace heeler::planning {

template <class W>
class Tracer {
 public:
  explicit Tracer(Search<W>& search) : search_(search), trace_(search.result.trace) {}

  // The planner asks for the next sample, so it has finished with the last.
  void settle() {
    asked_at_ = search_.deadline.seconds();
    if (!open_) return;
    open_ = false;
    Trace::Decision& last = trace_.decisions[acted_.back().decision];
    last.cost = static_cast<float>(search_.cost() - cost_before_);
    last.seconds = static_cast<float>(asked_at_ - handed_at_);
  }

  void record(const Row* inputs, const Batch<W>& batch, int lane, Trace::Decision decision) {
    trace_.decisions.push_back(decision);
    for (int i = 0; i < kFeatureCount<W>; ++i) trace_.inputs.push_back(inputs[i][lane]);
    trace_.targets.insert(trace_.targets.end(), batch.targets[lane],
                          batch.targets[lane] + search_.dims());
    if (!decision.accepted) return;

    acted_.push_back(
        {trace_.decisions.size() - 1, {search_.trees[0].size(), search_.trees[1].size()}});
    open_ = true;
    cost_before_ = search_.cost();
    handed_at_ = search_.deadline.seconds();
    trace_.decisions.back().draw_seconds = static_cast<float>(handed_at_ - asked_at_);
    trace_.decisions.back().samples = static_cast<float>(search_.result.samples - samples_before_);
    samples_before_ = search_.result.samples;
  }

  // Marks the decisions that led to the path, node by node, and the one that completed it.
  void close() {
    settle();
    if (search_.result.outcome != Outcome::solved || acted_.empty()) return;
    trace_.decisions[acted_.back().decision].on_path = 1;
    for (const int side : {0, 1}) {
      const auto& nodes = search_.trees[side].nodes;
      for (int node = search_.ends[side]; node >= 0; node = nodes[node].grown_from) {
        const auto after = std::ranges::upper_bound(acted_, node, {},
                                                    [&](const Acted& a) { return a.sizes[side]; });
        if (after != acted_.begin()) trace_.decisions[after[-1].decision].on_path = 1;
      }
    }
  }

 private:
  struct Acted {
    std::size_t decision;
    int sizes[2];  // of the trees before it
  };

  Search<W>& search_;
  Trace& trace_;
  std::vector<Acted> acted_;
  bool open_ = false;
  std::int64_t cost_before_ = 0, samples_before_ = 0;
  double asked_at_ = 0, handed_at_ = 0;
};

}  // namespace heeler::planning
