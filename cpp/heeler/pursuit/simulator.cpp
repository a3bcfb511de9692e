#include "heeler/pursuit/simulator.hpp"

#include "heeler/core/thread_pool.hpp"

namespace heeler::pursuit {
namespace {

// Routes to all goals of all maps are found at once if they cover no more cells than this.
constexpr std::size_t kCellsWorthPreparing = 1 << 27;

// `moves` has `width` entries for each game, of which this role's is the first.
void check_moves(const std::int64_t* moves, std::size_t games, int width, Role role) {
  const std::uint64_t count = role == kScout ? kScoutMoves : kMoves;
  for (std::size_t world = 0; world < games; ++world) {
    if (std::uint64_t(moves[world * width]) < count) continue;
    throw std::invalid_argument(std::string("the ") + kRoleNames[role] + "'s action in world " +
                                std::to_string(world) + " must be from 0 to " +
                                std::to_string(count - 1) + ", not " +
                                std::to_string(moves[world * width]));
  }
}

void write_flags(std::uint8_t status, bool first, std::size_t world, const Flags& to) {
  to.terminated[world] = status & kTerminated;
  to.truncated[world] = status & kTruncated;
  to.captured[world] = status & kCaptured;
  to.escaped[world] = status & kEscaped;
  to.first[world] = first;
}

bool is_possible(const Track& track, const City& city, std::int32_t steps) {
  if (track.count == 0) {
    constexpr Place kZero = {};
    return track.first == kZero && track.previous == kZero && track.last == kZero &&
           !(track.first_step | track.previous_step | track.last_step);
  }
  return city.contains(track.first) && city.contains(track.previous) && city.contains(track.last) &&
         0 <= track.first_step && track.first_step <= track.previous_step &&
         track.previous_step <= track.last_step && track.last_step <= steps && track.count > 0 &&
         track.count <= steps + 1;
}

}  // namespace

void prepare(const Model& model, int threads) {
  if (model.arenas.empty()) throw std::invalid_argument("there is no map");
  std::vector<std::pair<const City*, Place>> goals;
  std::size_t cells = 0;
  for (const Arena& arena : model.arenas) {
    const City& city = *arena.city;
    std::string where;
    if (model.arenas.size() > 1)
      (where = " on map ") += std::to_string(&arena - model.arenas.data());
    if (arena.crossings.empty() || arena.posts.empty())
      throw std::invalid_argument("there is no start");
    for (const Place post : arena.posts)
      city.require_standing(kScout, post, "one of pursuer_starts" + where);
    std::vector<bool> listed(city.size());
    for (const auto [start, goal] : arena.crossings) {
      if (!city.connects(start, goal))
        city.require_route(start, goal, "of one of the starts" + where);
      if (listed[city.index(goal)]) continue;
      listed[city.index(goal)] = true;
      goals.emplace_back(&city, goal);
      cells += city.size();
    }
  }
  if (cells > kCellsWorthPreparing) return;
  supervised_for(goals.size(), threads,
                 [&](std::size_t i, int) { goals[i].first->route_to(goals[i].second); });
}

Simulator::Simulator(std::shared_ptr<const Model> model, std::size_t games, Autoreset autoreset,
                     int threads, std::uint64_t seed)
    : model_(std::move(model)), games_(games), autoreset_(autoreset), threads_(threads) {
  for (std::size_t map = 0; map < model_->arenas.size(); ++map)
    observers_.emplace_back(*model_, int(map));
  for (std::size_t world = 0; world < games; ++world) games_[world].key = seed + world;
}

// Calls `body(game, world)`.
template <class Body>
void Simulator::for_games(const Body& body) {
  parallel_blocks(size(), 64, 5, threads_, [&](std::size_t begin, std::size_t end, int) {
    for (std::size_t world = begin; world < end; ++world) body(games_[world], world);
  });
}

void Simulator::open(Game& game) const {
  look(game, *model_->arenas[game.map].city, model_->rules.views);
}

void Simulator::write(const Game& game, std::size_t world, const Observations& to) const {
  if (to.team) observers_[game.map].observe(game, to.team[world]);
  if (to.evader) observers_[game.map].observe(game, to.evader[world]);
}

void Simulator::reset(const ResetChoice& choice, const Placement& given) {
  const Turn turn(*this);
  const auto start = [&](std::size_t world) {
    Game game = draw_start(*model_, choice.has_seed(world) ? first_key(choice.seeds[world])
                                                           : next_key(games_[world].key));
    if (given.scout) game.scout = given.scout[world];
    if (given.interceptor) game.interceptor = given.interceptor[world];
    if (given.evader) game.evader = given.evader[world];
    if (given.goal) game.goal = given.goal[world];
    return game;
  };
  for (std::size_t world = 0; world < size(); ++world) {
    if (!choice.has(world)) {
      require_ready();
    } else if (given.scout || given.interceptor || given.evader || given.goal) {
      check(start(world), world);
    }
  }
  ready_ = false;
  for_games([&](Game& game, std::size_t world) {
    if (choice.has(world)) open(game = start(world));
  });
  ready_ = true;
}

void Simulator::step(const std::int64_t* team, const std::int64_t* evader,
                     const StepOutput& output) {
  const Turn turn(*this);
  require_ready();
  check_moves(team, size(), 2, kScout);
  check_moves(team + 1, size(), 2, kInterceptor);
  if (evader) check_moves(evader, size(), 1, kEvader);

  ready_ = false;
  for_games([=, this](Game& game, std::size_t world) {
    const bool was_over = game.status & kOver;
    std::array<float, 2> rewards = {};
    if (!was_over) {
      // Another Python thread may be writing to the actions, so the check above is not relied on.
      const auto move = [](std::uint64_t given, std::uint64_t count) {
        return int(std::min(given, count - 1));
      };
      rewards = play(game, *model_,
                     {move(team[2 * world], kScoutMoves), move(team[2 * world + 1], kMoves),
                      evader ? move(evader[world], kMoves) : -1});
    }
    output.team_rewards[world] = rewards[kTeam];
    output.evader_rewards[world] = rewards[kEvading];

    const bool restarts_now = game.status & kOver && autoreset_ == Autoreset::same_step;
    const bool restarts = restarts_now || (was_over && autoreset_ == Autoreset::next_step);
    write_flags(was_over && restarts ? 0 : game.status, restarts, world, output.flags);
    if (restarts_now) write(game, world, output.final_observations);
    if (restarts) open(game = draw_start(*model_, next_key(game.key)));
    write(game, world, output.observations);
  });
  ready_ = true;
}

void Simulator::arrive(const double* places, const std::uint8_t* facings) {
  const Turn turn(*this);
  require_ready();
  std::vector<Game> after = games_;
  for (Game& game : after) {
    double at[3][2];
    const std::uint8_t facing[] = {facings[0], facings[1]};
    for (auto& each : at) each[0] = *places++, each[1] = *places++;
    facings += 2;
    if (game.status & kOver) continue;
    if (!std::ranges::all_of(at, [](const auto& p) { return std::isfinite(p[0] + p[1]); }) ||
        !std::ranges::all_of(facing, [](int f) { return f >= 1 && f <= 4; })) {
      throw std::invalid_argument("a drone's pose is not a number");
    }
    pursuit::arrive(game, *model_, at, facing);
  }
  games_ = std::move(after);
}

void Simulator::observe(const Observations& observations, const Flags& flags) {
  const Turn turn(*this);
  require_ready();
  for_games([&](const Game& game, std::size_t world) {
    write(game, world, observations);
    write_flags(game.status, game.steps == 0, world, flags);
  });
}

void Simulator::get_games(std::span<const std::int64_t> worlds, Game* games) {
  const Turn turn(*this);
  require_ready();
  check_indices(worlds, size());
  for (const std::int64_t world : worlds) *games++ = games_[world];
}

void Simulator::set_games(std::span<const std::int64_t> worlds, const Game* games) {
  const Turn turn(*this);
  check_overwrite(worlds, size());
  for (std::size_t i = 0; i < worlds.size(); ++i) check(games[i], worlds[i]);
  for (const std::int64_t world : worlds) games_[world] = *games++;
  ready_ = true;
}

void Simulator::get_clocks(Side side, std::uint64_t* keys, std::uint32_t* steps) {
  const Turn turn(*this);
  require_ready();
  for (const Game& game : games_) *keys++ = game.player_key(side), *steps++ = game.steps;
}

void Simulator::check(const Game& game, std::size_t world) const {
  const std::string where = "in world " + std::to_string(world);
  const auto require = [&](bool holds, const char* what) {
    if (!holds) throw std::invalid_argument("the state " + where + " has " + what);
  };
  require(std::size_t(game.map) < model_->arenas.size(), "a map that is not in the list");
  const Arena& arena = model_->arenas[game.map];
  const City& city = *arena.city;
  city.require_standing(kScout, game.scout, "the scout " + where);
  city.require_standing(kInterceptor, game.interceptor, "the interceptor " + where);
  city.require_route(game.evader, game.goal, where);
  require(game.steps >= 0 && game.steps < arena.step_limit + bool(game.status & kOver),
          "steps past the limit");
  for (const int facing : {game.interceptor_facing, game.evader_facing}) {
    require(facing >= 1 && facing <= 4, "a facing that is not from 1 to 4");
  }
  for (const Track& track : {game.evader_track, game.interceptor_track, game.scout_track}) {
    require(is_possible(track, city, game.steps), "a track that no game could leave");
  }
}

}  // namespace heeler::pursuit
