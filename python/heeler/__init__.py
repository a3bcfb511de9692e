"""Fast simulators and learners. Importing this registers the Gymnasium environments."""

from heeler import interrupts

# Python imports this package, and so Gymnasium and NumPy, before any code of the command line.
if interrupts.is_heeler_program():
    interrupts.exit_on_interrupt()

import gymnasium
import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

gymnasium.register(
    "heeler/Herding-v0",
    entry_point="heeler.herding.env:HerdingEnv",
    vector_entry_point="heeler.herding.vector_env:HerdingVectorEnv",
)
gymnasium.register(
    "heeler/Pursuit-v0",
    entry_point="heeler.pursuit.env:PursuitEnv",
    vector_entry_point="heeler.pursuit.vector_env:PursuitVectorEnv",
)
gymnasium.register(
    "heeler/Evasion-v0",
    entry_point="heeler.pursuit.env:EvasionEnv",
    vector_entry_point="heeler.pursuit.vector_env:EvasionVectorEnv",
)
