"""Tries an installed wheel in each domain, on each instruction set. It needs no torch.

It prints a digest of each result, so that machines can be compared.
"""

import hashlib

import gymnasium
import numpy as np

from heeler import _core, planning


def results():
    for family in ("flytrap", "table"):
        yield family, planning.plan(*planning.make_problems(family, 1)[0][:3]).path
    for name, options in [
        ("heeler/Herding-v0", {"num_sheep": 30, "noise": 0.3}),
        ("heeler/Pursuit-v0", {"evader": "level1"}),
    ]:
        envs = gymnasium.make_vec(name, 5, **options)
        envs.reset(seed=0)
        actions = np.ones(envs.action_space.shape, envs.action_space.dtype)
        yield name, np.array([envs.step(actions)[0] for _ in range(200)])


found = set()
for isa in _core.supported_isas():
    _core.use_isa(isa)
    arrays = dict(results())
    assert all(array.size for array in arrays.values())
    found.add("\n".join(f"{hashlib.sha256(a).hexdigest()[:16]} {n}" for n, a in arrays.items()))
assert len(found) == 1
print(*found)
