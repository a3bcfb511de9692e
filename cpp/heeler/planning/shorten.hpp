// Shortens a path of straight edges. It draws nothing at random, and never lengthens the path.
#pragma once

#include "heeler/planning/search.hpp"

namespace heeler::planning {

template <class W>
class Shortener : Sizes<W> {
 public:
  Shortener(const W& world, Deadline& deadline, States& path)
      : Sizes<W>{world}, deadline_(deadline), path_(path) {
    next_.reserve(path.size() + 16 * dims());
  }

  // Leaves out the states that a straight edge can skip.
  void skip_states() {
    begin();
    for (int at = 0, last = size() - 1; at < last; keep(state(at))) {
      // Look twice as far each time, and past a few blocked views, as a path may come back.
      int seen = at + 1, hidden = last + 1;
      for (int far = at + 1, misses = 0; far < last && misses < 3;) {
        far = std::min(2 * far - at, last);
        if (is_free(state(at), state(far))) {
          seen = far, hidden = last + 1, misses = 0;
        } else if (!misses++) {
          hidden = far;
        }
      }
      while (hidden - seen > 1) {
        const int middle = seen + (hidden - seen) / 2;
        (is_free(state(at), state(middle)) ? seen : hidden) = middle;
      }
      at = seen;
    }
    path_.swap(next_);
  }

  // Pulls the bends in towards the obstacles that cause them, until that gains little.
  void pull_tight(int rounds) {
    for (int round = 0; round < rounds && size() > 2; ++round) {
      const double before = length();
      // A bend's share of the length that is not worth chasing.
      const double slack = kTolerance * before / size();
      begin();
      for (int i = 1; i + 1 < size(); ++i) pull(state(i), state(i + 1), slack);
      keep(state(size() - 1));
      path_.swap(next_);
      if (before - length() < kTolerance * before) break;
    }
  }

 private:
  using Sizes<W>::dims;
  using State = double[Sizes<W>::kMaxWidth];
  static constexpr double kTolerance = 0.01;

  int size() const { return static_cast<int>(path_.size() / dims()); }
  const double* state(std::size_t i) const { return &path_[i * dims()]; }
  double gap(const double* a, const double* b) const { return distance(a, b, dims()); }
  void begin() { next_.assign(state(0), state(0) + dims()); }
  void keep(const double* state) {
    for (int i = 0; i < dims(); ++i) next_.push_back(state[i]);
  }

  double length() const {
    double sum = 0;
    for (int i = 1; i < size(); ++i) sum += gap(state(i - 1), state(i));
    return sum;
  }

  bool is_free(const double* a, const double* b) {
    deadline_.tick();
    return this->is_clear(a, b);
  }

  // Moves `p` towards `end`, as far as the edge from `seer` to it stays free.
  void slide(double* p, const double* end, const double* seer, double slack) {
    State blocked, middle;
    std::copy_n(end, dims(), blocked);
    const auto detour = [&](const double* via) { return gap(seer, via) + gap(via, end); };
    double now = detour(p), least = gap(seer, end);
    if (now - least <= slack) return;
    // Most bends are tight already, which the least worthwhile move shows. At first a move gains
    // 1 - the cosine of the turn, for each unit of its length.
    const double near = gap(seer, p), far = gap(p, end);
    const double rate = (now * now - least * least) / (2 * near * far);
    interpolate(p, end, std::min(slack / (rate * far), 0.5), dims(), middle);
    if (!is_free(seer, middle)) return;
    std::copy_n(middle, dims(), p);
    while (now - least > 2 * slack) {
      interpolate(p, blocked, 0.5, dims(), middle);
      const bool free = is_free(seer, middle);
      std::copy_n(middle, dims(), free ? p : blocked);
      (free ? now : least) = detour(middle);
    }
  }

  // Replaces the bend at `b`, between the last state kept and `c`.
  void pull(const double* b, const double* c, double slack) {
    State a, bend, before, after;
    std::copy_n(&next_[next_.size() - dims()], dims(), a);
    if (is_free(a, c)) return;
    // A sharp turn into a short edge adds little length, but is hard to drive.
    const double shorter = std::min(gap(a, b), gap(b, c));
    slack = std::clamp(shorter / 16, slack / 64, slack);
    std::copy_n(b, dims(), bend);
    const double *near = gap(a, b) == shorter ? a : c, *far = near == a ? c : a;
    slide(bend, far, near, slack);
    slide(bend, near, far, slack);

    // Both edges now graze something. If that is blunt, the tip between them can be cut off.
    const double to_a = gap(bend, a), to_c = gap(bend, c);
    for (double cut = std::min(to_a, to_c) * 0.7; cut > 0; cut /= 2) {
      interpolate(bend, a, cut / to_a, dims(), before);
      interpolate(bend, c, cut / to_c, dims(), after);
      if (2 * cut - gap(before, after) < 2 * slack) break;
      // An edge is checked from a state that is known to be free, which `before` is not yet.
      if (is_free(before, after) && is_free(before, before)) return keep(before), keep(after);
    }
    keep(bend);
  }

  Deadline& deadline_;
  States& path_;
  States next_;
};

}  // namespace heeler::planning
