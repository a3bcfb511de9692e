"""Generates tests/stored/diffusers-samples.json: what diffusers' schedulers make of fixed noise.

diffusers is not a dependency. To regenerate the file, run this in the repository's root:

    .venv/bin/pip install --target build/diffusers diffusers
    PYTHONPATH=build/diffusers .venv/bin/python -m tests.reference.diffusers_samples
"""

import json
from pathlib import Path
from unittest import mock

import numpy as np
import torch

SAMPLES_PATH = Path(__file__).parents[1] / "stored" / "diffusers-samples.json"
NOISE_LEVELS = 100
STEP_COUNTS = {"DDPMScheduler": 100, "DDIMScheduler": 10}


def predict_velocity(chunks, level):
    return torch.sin(3 * chunks + level / 50)


def make_noise_source():
    """RandomState's stream is frozen, whereas torch's may change with its version or the CPU."""
    rng = np.random.RandomState(0)
    return lambda *_, **__: torch.from_numpy(rng.standard_normal((8, 4, 2))).float()


def sample_with_diffusers(scheduler_class):
    scheduler = scheduler_class(
        NOISE_LEVELS,
        beta_schedule="squaredcos_cap_v2",
        prediction_type="v_prediction",
        timestep_spacing="trailing",
    )
    scheduler.set_timesteps(STEP_COUNTS[scheduler_class.__name__])
    is_ddim = scheduler_class.__name__ == "DDIMScheduler"
    options = {"use_clipped_model_output": True} if is_ddim else {}
    draw_noise = make_noise_source()
    chunks = draw_noise()
    with mock.patch(f"{scheduler_class.__module__}.randn_tensor", draw_noise):
        for level in scheduler.timesteps:
            velocity = predict_velocity(chunks, level)
            chunks = scheduler.step(velocity, level, chunks, **options).prev_sample
    return chunks.double().round(decimals=6).tolist()


if __name__ == "__main__":
    import diffusers

    samples = {name: sample_with_diffusers(getattr(diffusers, name)) for name in STEP_COUNTS}
    SAMPLES_PATH.write_text(json.dumps({"diffusers": diffusers.__version__, **samples}) + "\n")
