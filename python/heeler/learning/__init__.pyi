from .diffusion.config import DiffusionConfig as DiffusionConfig
from .diffusion.config import Sampling as Sampling
from .diffusion.model import DiffusionModel as DiffusionModel
from .diffusion.player import ChunkPlayer as ChunkPlayer
from .diffusion.trainer import train_diffusion as train_diffusion
from .ppo.config import PPOConfig as PPOConfig
from .ppo.network import ActorCritic as ActorCritic
from .ppo.trainer import train_ppo as train_ppo
