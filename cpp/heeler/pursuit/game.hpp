// The rules of one game.
//
// The terrain and the three roles are those of Kalanther, Bostwick, Maheshwari and Sastry,
// "Evader-Agnostic Team-Based Pursuit Strategies in Partially-Observable Environments" (arXiv
// 2511.05812). The moves, the views and the rule of capture are heeler's own.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>

#include "heeler/core/random.hpp"
#include "heeler/pursuit/sight.hpp"

namespace heeler::pursuit {

enum Side { kTeam, kEvading };

// All that a side knows of a drone of the other side. All is zero until `count` is not.
struct Track {
  std::int32_t count;  // of the steps in which it was in view
  std::int32_t first_step, previous_step, last_step;
  Place first, previous, last;

  void add(Place place, std::int32_t step) {
    if (count++ == 0) first = last = place, first_step = last_step = step;
    previous = last, previous_step = last_step;
    last = place, last_step = step;
  }
};

enum Status : std::uint8_t { kCaptured = 1, kEscaped = 2, kTerminated = 4, kTruncated = 8 };
constexpr std::uint8_t kOver = kTerminated | kTruncated;

struct Game {
  std::uint64_t key;
  std::int32_t map, steps;
  Place scout, interceptor, evader, goal;
  Track evader_track, interceptor_track, scout_track;
  std::uint8_t interceptor_facing, evader_facing;  // the move that goes that way
  std::uint8_t status, unused;

  // What a side's player draws its random numbers from.
  std::uint64_t player_key(Side side) const { return derive(key, 2 + side); }
};

struct Crossing {
  Place start, goal;
};

// A map, with the ways that a game on it can start.
struct Arena {
  std::shared_ptr<const City> city;
  std::vector<Crossing> crossings;
  std::vector<Place> posts;  // where a pursuer can start
  std::int32_t step_limit;
};

struct Rules {
  Views views;
  int capture_range;
  bool terminate_on_win;
  float win_weight, loss_weight, draw_weight, sight_weight, progress_weight, step_weight;
};

// What all the games of a batch share.
struct Model {
  Rules rules;
  std::vector<Arena> arenas;
};

struct Moves {
  int scout, interceptor, evader;
};

inline Game draw_start(const Model& model, std::uint64_t key) {
  Stream stream{derive(key, 1)};
  const auto draw = [&](std::size_t count) { return below(count, std::uint32_t(stream.bits())); };
  Game game = {};
  game.key = key;
  game.map = draw(model.arenas.size());
  const Arena& arena = model.arenas[game.map];
  game.scout = arena.posts[draw(arena.posts.size())];
  game.interceptor = arena.posts[draw(arena.posts.size())];
  game.interceptor_facing = 1 + draw(4);
  const Crossing crossing = arena.crossings[draw(arena.crossings.size())];
  game.evader = crossing.start;
  game.goal = crossing.goal;
  game.evader_facing = 1 + draw(4);
  return game;
}

inline bool team_sees(const City& city, const Views& views, Place scout, Place interceptor,
                      int facing, Place place) {
  return sees(city, views, kScout, scout, 0, place) |
         int{sees(city, views, kInterceptor, interceptor, facing, place)};
}

// Adds what each side sees now to its tracks. Returns whether the team sees the evader.
inline bool look(Game& game, const City& city, const Views& views) {
  const auto evader_sees = [&](Place place) {
    return sees(city, views, kEvader, game.evader, game.evader_facing, place);
  };
  if (evader_sees(game.interceptor)) game.interceptor_track.add(game.interceptor, game.steps);
  if (in_scout_square(views, game.scout, game.evader) || evader_sees(game.scout)) {
    game.scout_track.add(game.scout, game.steps);
  }
  const bool seen =
      team_sees(city, views, game.scout, game.interceptor, game.interceptor_facing, game.evader);
  if (seen) game.evader_track.add(game.evader, game.steps);
  return seen;
}

// The level-0 evader's move: along a shortest route, with ties broken at random.
inline int shortest_move(unsigned nearer_moves, std::uint64_t player_key, std::uint32_t step) {
  return any_move(nearer_moves, derive(player_key, step));
}

// Ends a step in which the drones have moved, and the evader has got `progress` cells nearer its
// goal. Returns each side's reward.
HEELER_INLINE std::array<float, 2> judge(Game& game, const Model& model, int progress) {
  const Rules& rules = model.rules;
  const Arena& arena = model.arenas[game.map];
  const City& city = *arena.city;
  ++game.steps;

  const float sight = rules.sight_weight * look(game, city, rules.views);
  std::array rewards = {rules.step_weight + sight,
                        rules.step_weight - sight + rules.progress_weight * progress};

  game.status = 0;
  if (game.evader == game.goal) {
    game.status = kEscaped;
  } else if (chebyshev(game.evader - game.interceptor) <= rules.capture_range &&
             city.sees_terrain(kInterceptor, game.evader)) {
    game.status = kCaptured;
  }
  if (game.status) {
    const Side winner = game.status == kCaptured ? kTeam : kEvading;
    rewards[winner] += rules.win_weight;
    rewards[1 - winner] += rules.loss_weight;
    if (rules.terminate_on_win) game.status |= kTerminated;
  }
  if (game.steps >= arena.step_limit && !(game.status & kTerminated)) {
    if (!game.status) rewards[kTeam] += rules.draw_weight, rewards[kEvading] += rules.loss_weight;
    game.status |= kTruncated;
  }
  return rewards;
}

// Plays a step. Negative `moves.evader` is the level-0 evader's.
inline std::array<float, 2> play(Game& game, const Model& model, Moves moves) {
  const City& city = *model.arenas[game.map].city;
  const unsigned nearer = city.nearer_moves(game.evader, game.goal);
  if (moves.evader < 0) moves.evader = shortest_move(nearer, game.player_key(kEvading), game.steps);

  // A forbidden move becomes move 0.
  const auto allowed = [](unsigned mask, int move) { return move & -int(mask >> move & 1); };
  const int evader_move = allowed(city.cell(game.evader).evader, moves.evader);
  game.evader = game.evader + kOffsets[evader_move];
  game.scout = game.scout + kOffsets[allowed(city.cell(game.scout).scout, moves.scout)];
  game.interceptor = game.interceptor +
                     kOffsets[allowed(city.cell(game.interceptor).interceptor, moves.interceptor)];
  game.interceptor_facing =
      moves.interceptor | (game.interceptor_facing & -int(!moves.interceptor));
  game.evader_facing = moves.evader | (game.evader_facing & -int(!moves.evader));
  return judge(game, model, 2 * int(nearer >> evader_move & 1) - (evader_move != 0));
}

// Plays a step in which the drones have flown to these rows and columns, where a cell's centre is
// a whole number. One that is over a cell which is closed to it counts as in the nearest open
// neighbour of that, or else as where it was.
inline void arrive(Game& game, const Model& model, const double (&places)[3][2],
                   const std::uint8_t (&facings)[2]) {
  const City& city = *model.arenas[game.map].city;
  Place* const cells[] = {&game.scout, &game.interceptor, &game.evader};
  for (const Role role : {kScout, kInterceptor, kEvader}) {
    const double row = std::clamp(places[role][0], 0.0, city.rows() - 1.0);
    const double column = std::clamp(places[role][1], 0.0, city.columns() - 1.0);
    const auto gap = [&](Place p) { return std::hypot(p.row - row, p.column - column); };
    const Place under = {std::int16_t(row + 0.5), std::int16_t(column + 0.5)};
    for (int i = 0; i < 9; ++i) {
      const Place near = under + Place{std::int16_t(i / 3 - 1), std::int16_t(i % 3 - 1)};
      const bool open =
          role == kEvader ? city.connects(near, game.goal) : city.can_stand(role, near);
      if (open && gap(near) < gap(*cells[role])) *cells[role] = near;
    }
  }
  game.interceptor_facing = facings[0], game.evader_facing = facings[1];
  judge(game, model, 0);
}

}  // namespace heeler::pursuit
