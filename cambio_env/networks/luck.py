"""Seeding torch's generators for a while, which leaves the caller's random numbers as they would have been."""

import contextlib
from collections.abc import Iterable, Iterator

import torch


@contextlib.contextmanager
def seeded(seed: int, devices: Iterable[torch.device]) -> Iterator[None]:
    """Seed the CPU's generator and those of these devices. `torch.manual_seed` would seed every GPU's too."""
    with contextlib.ExitStack() as restore:
        restore.callback(torch.set_rng_state, torch.get_rng_state())
        torch.default_generator.manual_seed(seed)
        for device in devices:
            if device.type != "cpu":
                backend = torch.get_device_module(device)
                restore.callback(backend.set_rng_state, backend.get_rng_state(device), device)
                backend.set_rng_state(torch.Generator(device).manual_seed(seed).get_state(), device)
        yield


def gpus_in_use() -> list[torch.device]:
    """Those that a user's code may draw on. CUDA is left alone if nothing has started it."""
    count = torch.cuda.device_count() if torch.cuda.is_initialized() else 0
    apples = [torch.device("mps")] if torch.backends.mps.is_available() else []
    return [*(torch.device("cuda", index) for index in range(count)), *apples]
