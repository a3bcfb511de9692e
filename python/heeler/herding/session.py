"""People and policies play one game after another. This knows nothing of the window."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from heeler.herding.config import HerdingConfig
from heeler.herding.episode import Episode
from heeler.herding.observations import as_complex, as_pairs
from heeler.herding.policies import PolicySource, is_trained, load_policy, player_name
from heeler.herding.rollouts import episode_seeds, episodes_of
from heeler.herding.vector_env import HerdingVectorEnv

PERSON = "person"

State = Literal["waiting", "playing", "paused", "over"]


class Session:
    """A game with a person's dog waits for the first move. Others begin at once."""

    def __init__(self, dogs: Sequence[PolicySource], game: HerdingConfig, seed: int) -> None:
        self.game, self._seed, self._number = game, seed, 0
        self.people = [dog for dog, player in enumerate(dogs) if player == PERSON]
        self.names = [player_name(player) for player in dogs]
        self._learners = np.array(
            [each != PERSON and (is_trained(each) or hasattr(each, "model")) for each in dogs]
        )
        others = [None if player == PERSON else player for player in dogs]
        self._team = load_policy(others, seed=seed, config=game)
        self._envs = HerdingVectorEnv(1, game, autoreset_mode="disabled")
        self.restart()
        self._team(self.rows[0])  # A network's first call is slow, and a user's may be wrong.
        self._team.reset()

    def restart(self) -> None:
        """From the same places."""
        self._seeds = episode_seeds("play", self._seed, self._number + 1)[-1:]
        self.rows = [self._envs.reset(seed=self._seeds)[0]]  # an observation [1, width] for each
        self._steered = [np.zeros(self.game.num_dogs, np.bool_)]  # by a person, on the way to each
        self._team.reset()
        self.won = False
        self.state: State = "waiting" if self.people else "playing"

    def next_game(self) -> None:
        self._number += 1
        self.restart()

    def toggle_pause(self) -> None:
        if self.state in ("playing", "paused"):
            self.state = "paused" if self.state == "playing" else "playing"

    @property
    def steered(self) -> list[bool]:
        """Whether a person made each dog's last move."""
        return list(self._steered[-1])

    def step(self, moves: Mapping[int, complex]) -> None:
        """`moves` are people's, by dog. A move for a policy's dog overrules the policy."""
        if self.state == "waiting" and moves:
            self.state = "playing"
        if self.state != "playing":
            return
        steered = np.zeros(self.game.num_dogs, np.bool_)
        steered[[*self.people, *moves]] = True
        if (self._steered[-1] & ~steered).any():
            self._team.reset()  # Its plan is from before the person took over.
        actions = as_complex(self._team(self.rows[-1]))
        actions[0, list(moves)] = [move / max(abs(move), 1) for move in moves.values()]
        observations, _, terminated, truncated, info = self._envs.step(as_pairs(actions))
        self.rows.append(observations)
        self._steered.append(steered)
        self.won |= bool(info["won"][0])
        if terminated[0] or truncated[0]:
            self.state = "over"

    def episode(self) -> Episode:
        """People's steps are the ones to learn from. Failing any, those of scripts are."""
        frames = [(np.zeros(1, np.intp), row) for row in self.rows]
        (episode,) = episodes_of(self._envs, frames, self._seeds, np.array([self.won]))
        episode.meta["player"] = ", ".join(self.names)
        steered = np.transpose(self._steered[1:])
        scripted = np.broadcast_to(~self._learners[:, None], steered.shape)
        episode.teach(steered if steered.any() else scripted)
        return episode
