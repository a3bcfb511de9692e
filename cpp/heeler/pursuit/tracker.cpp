#include "heeler/pursuit/tracker.hpp"

#include <algorithm>
#include <span>

namespace heeler::pursuit {
namespace {

constexpr int kSearchedCells = 1024;  // around the interceptor
constexpr int kLookAhead = 32;        // steps of a guess's route, at least
constexpr int kMostLate = 2;  // steps, by which a meeting may be missed and still be worth a try
constexpr int kTrials = 12;   // of crossings, to explain a sighting

// The interceptor's shortest ways to the cells around it.
class Reach {
 public:
  struct Way {
    int distance;
    unsigned first_moves;  // a bit for each move that starts such a way
  };

  void search(const City& city, Place from) {
    for (const int cell : std::span(queue_, found_)) ways_[cell] = {};
    ways_.resize(std::max(ways_.size(), city.size()));
    from_ = from, found_ = 1;
    ways_[queue_[0] = city.index(from)] = {0, 1};
    const int steps[kMoves] = {0, -city.columns(), 1, city.columns(), -1};
    for (int i = 0; i < std::min(found_, kSearchedCells); ++i) {
      const Way way = ways_[queue_[i]];
      const unsigned allowed = city.cell(queue_[i]).interceptor;
      for (int move = 1; move < kMoves; ++move) {
        if (!(allowed >> move & 1)) continue;
        Way& onward = ways_[queue_[found_] = queue_[i] + steps[move]];
        const bool fresh = !onward.first_moves;
        found_ += fresh;
        onward.distance += fresh * (way.distance + 1);
        onward.first_moves |= (onward.distance > way.distance) * (i ? way.first_moves : 1 << move);
      }
    }
  }

  // A cell that the search did not come to is taken to lie in open country.
  Way to(const City& city, Place place) const {
    if (const Way way = ways_[city.index(place)]; way.first_moves) return way;
    const Place gap = place - from_;
    const int moves =
        (gap.row < 0) << 1 | (gap.column > 0) << 2 | (gap.row > 0) << 3 | (gap.column < 0) << 4;
    return {manhattan(gap) + 2, unsigned(moves)};
  }

 private:
  Place from_ = {};
  int found_ = 0, queue_[4 * kSearchedCells + 2];
  std::vector<Way> ways_;  // by cell, and all zero for the cells that are not in the queue
};

class Tracker {
 public:
  Tracker(const Model& model, const TeamObservation& observation, std::uint64_t key, Cloud& cloud)
      : arena_(model.arenas[read_map(observation.map, model)]),
        city_(*arena_.city),
        rules_(model.rules),
        scout_(read_place(observation.scout_row, observation.scout_column, city_)),
        interceptor_(
            read_place(observation.interceptor_row, observation.interceptor_column, city_)),
        facing_(any_move(read_moves(observation.facing), 0)),
        stream_{key},
        cloud_(cloud) {}

  // Moves each guess on. Those that would have been seen, or have ended the game, are replaced.
  void advance(bool opening) {
    int kept = 0;
    for (Crossing guess : cloud_) {
      if (opening || !city_.connects(guess.start, guess.goal)) {
        guess = any_crossing();
      } else {
        guess.start = step_on(guess);
      }
      if (guess.start != guess.goal &&
          !team_sees(city_, rules_.views, scout_, interceptor_, facing_, guess.start)) {
        cloud_[kept++] = guess;
      }
    }
    for (int i = kept; i < kGuesses; ++i) cloud_[i] = kept ? cloud_[draw(kept)] : any_crossing();
  }

  // Gathers the guesses at a sighting. Most goals that the evader has not neared are dropped.
  void gather(Place seen, int step, bool tracked) {
    int kept = 0;
    for (const auto [start, goal] : cloud_) {
      if (tracked && city_.connects(start, goal) &&
          manhattan(goal - seen) < manhattan(goal - start))
        cloud_[kept++] = {seen, goal};
    }
    for (int i = kept; i < kGuesses; ++i)
      cloud_[i] = {seen, kept && draw(4) ? cloud_[draw(kept)].goal : likely_goal(seen, step)};
  }

  // Each guess votes for the flights that would bring it into view, or keep it there.
  int scout_move() {
    float votes[kScoutMoves] = {};
    const int inner = rules_.views.scout_width / 2 - 1;  // the rim is soon left
    for (const Crossing guess : cloud_) {
      const Place place = city_.connects(guess.start, guess.goal) ? step_on(guess) : guess.start;
      for (int move = 0; move < kScoutMoves; ++move) {
        const Place gap = place - scout_ - kOffsets[move];
        const int outside =
            std::max(std::abs(gap.row) - inner, 0) + std::max(std::abs(gap.column) - inner, 0);
        votes[move] += 1 / float(2 + outside);
      }
    }
    return winner(votes, kScoutMoves, city_.cell(scout_).scout);
  }

  // Each guess that could be met before its goal votes twice: for the way to the first such
  // meeting, and for the way to the one with most time to spare. Urgent votes count for more.
  int interceptor_move(Reach& reach) {
    struct Hunt {
      Crossing guess;
      int first_step = 0, most_spare = -kMostLate - 1;
      unsigned first_moves = 0, safest_moves = 0;
    };
    // On a larger map, fewer guesses are followed for longer.
    const int look_ahead = std::max(kLookAhead, std::max(city_.rows(), city_.columns()) * 5 / 4);
    int count = 0;
    Hunt hunts[kGuesses];
    for (const Crossing guess : cloud_) {
      if (city_.connects(guess.start, guess.goal)) hunts[count++].guess = guess;
    }
    count = std::min(count, std::max(kGuesses / 8, kGuesses * kLookAhead / look_ahead));

    // All guesses take a step in turn, and without branches, so that their steps overlap in the
    // CPU.
    reach.search(city_, interceptor_);
    for (int step = 1, left = count; step <= look_ahead && left; ++step) {
      for (Hunt& hunt : std::span(hunts, left)) {
        const Place place = hunt.guess.start = step_on(hunt.guess);
        const Reach::Way way = reach.to(city_, place);
        const int spare = step + rules_.capture_range - way.distance;
        const int counts = int{place != hunt.guess.goal} & city_.sees_terrain(kInterceptor, place);
        const int is_first = -(counts & (spare >= 0) & !hunt.first_step);
        const int is_safest = -(counts & (spare > hunt.most_spare));
        hunt.first_step |= step & is_first;
        hunt.first_moves |= way.first_moves & is_first;
        hunt.most_spare ^= (hunt.most_spare ^ spare) & is_safest;
        hunt.safest_moves ^= (hunt.safest_moves ^ way.first_moves) & is_safest;
      }
      const auto under_way = [](const Hunt& hunt) { return hunt.guess.start != hunt.guess.goal; };
      for (int i = 0; step % 4 == 0 && i < left;) {
        if (under_way(hunts[i]))
          ++i;
        else
          std::swap(hunts[i], hunts[--left]);
      }
    }
    float votes[kMoves] = {};
    for (const Hunt& hunt : std::span(hunts, count)) {
      for (int move = 0; move < kMoves; ++move) {
        votes[move] += float(hunt.first_moves >> move & 1) / float(1 + hunt.first_step);
        votes[move] += float(hunt.safest_moves >> move & 1) / float(1 + std::abs(hunt.most_spare));
      }
    }
    return winner(votes, kMoves, city_.cell(interceptor_).interceptor);
  }

 private:
  std::uint32_t draw(std::size_t count) { return below(count, std::uint32_t(stream_.bits())); }
  Crossing any_crossing() { return arena_.crossings[draw(arena_.crossings.size())]; }

  static int winner(const float* votes, int count, unsigned allowed) {
    int best = 0;
    for (int move = 1; move < count; ++move) {
      if (allowed >> move & 1 && votes[move] > votes[best]) best = move;
    }
    return best;
  }

  Place step_on(Crossing guess) {
    return guess.start +
           kOffsets[any_move(city_.nearer_moves(guess.start, guess.goal), stream_.bits())];
  }

  // The goal of a crossing that passes near the place, about now.
  Place likely_goal(Place seen, int step) {
    const auto misfit = [&](Crossing crossing) {
      const int gone = manhattan(seen - crossing.start);
      const int detour =
          gone + manhattan(crossing.goal - seen) - manhattan(crossing.goal - crossing.start);
      return detour + std::abs(gone - step);
    };
    Crossing best = any_crossing();
    for (int i = 1; i < kTrials; ++i) best = std::ranges::min(best, any_crossing(), {}, misfit);
    return best.goal;
  }

  const Arena& arena_;
  const City& city_;
  const Rules& rules_;
  Place scout_, interceptor_;
  int facing_;
  Stream stream_;
  Cloud& cloud_;
};

}  // namespace

void track(const Model& model, const TeamObservation& observation, std::uint64_t key,
           std::uint32_t step, Cloud& cloud, std::int64_t* moves) {
  thread_local Reach reach;
  Tracker tracker(model, observation, derive(key, step), cloud);
  if (observation.in_view > 0.5f) {
    const City& city = *model.arenas[read_map(observation.map, model)].city;
    const bool seen_before = observation.heading[0] != 0 || observation.heading[1] != 0;
    tracker.gather(read_place(observation.evader_row, observation.evader_column, city),
                   int(std::min(step, kMaxSteps)), step && seen_before);
  } else {
    tracker.advance(step == 0);
  }
  moves[0] = tracker.scout_move();
  moves[1] = tracker.interceptor_move(reach);
}

}  // namespace heeler::pursuit
