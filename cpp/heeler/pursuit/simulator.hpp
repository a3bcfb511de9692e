// A batch of games: steps them on the thread pool, and starts their next episodes.
#pragma once

#include "heeler/core/batch.hpp"
#include "heeler/pursuit/observation.hpp"

namespace heeler::pursuit {

// Each has a row for every game, or is null if that side's are not wanted.
struct Observations {
  TeamObservation* team;
  EvaderObservation* evader;
};

// Each array has an entry for every game.
struct Flags {
  bool *terminated, *truncated, *captured, *escaped, *first;
};

struct StepOutput {
  Observations observations;
  Observations final_observations;  // written for ended games, under same_step only
  float *team_rewards, *evader_rewards;
  Flags flags;
};

// What replaces the drawn places. Each has an entry for every game, or is null.
struct Placement {
  const Place *scout, *interceptor, *evader, *goal;
};

// Refuses starts that are off limits, and finds the routes to all goals unless that takes long.
void prepare(const Model& model, int threads);

class Simulator : public Batch {
 public:
  // Until it is seeded, game i has `seed + i`.
  Simulator(std::shared_ptr<const Model> model, std::size_t games, Autoreset autoreset, int threads,
            std::uint64_t seed);

  std::size_t size() const { return games_.size(); }

  // A bad argument to any of these throws before anything is changed.
  void reset(const ResetChoice& choice, const Placement& placement);
  // `team` has the scout's and the interceptor's move for each game. Null `evader` plays level 0.
  void step(const std::int64_t* team, const std::int64_t* evader, const StepOutput& output);
  // A step in which the drones flew: `places` is [games, 3, 2], and `facings` [games, 2].
  void arrive(const double* places, const std::uint8_t* facings);
  void observe(const Observations& observations, const Flags& flags);
  void get_games(std::span<const std::int64_t> worlds, Game* games);
  void set_games(std::span<const std::int64_t> worlds, const Game* games);
  // What a side's player needs besides its observations.
  void get_clocks(Side side, std::uint64_t* keys, std::uint32_t* steps);

 private:
  template <class Body>
  void for_games(const Body& body);
  void open(Game& game) const;
  void write(const Game& game, std::size_t world, const Observations& observations) const;
  void check(const Game& game, std::size_t world) const;

  std::shared_ptr<const Model> model_;
  std::vector<Observer> observers_;
  std::vector<Game> games_;
  Autoreset autoreset_;
  int threads_;
};

}  // namespace heeler::pursuit
