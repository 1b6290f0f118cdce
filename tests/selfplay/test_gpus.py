"""What a GPU does otherwise than a CPU, simulated on a CPU. None of this shows that a real one works."""

from types import SimpleNamespace

import gymnasium
import pytest
import torch

from cambio_env import CambioError, CardNetwork, Recipe, evaluate, load_policy, train
from cambio_env.selfplay.run.distributed import ProcessGroup
from cambio_env.selfplay.run.learner import Learner
from tests.selfplay.helpers import GAMES, TINY, UPDATE, Mlp, decisions, weights


@pytest.fixture
def gpus(monkeypatch):
    """A generator for each of three GPUs, behind torch's own functions."""
    generators = {
        name: torch.Generator().manual_seed(seed) for seed, name in enumerate(["cuda:0", "cuda:1", "mps"], 100)
    }
    for backend in (torch.cuda, torch.mps):
        monkeypatch.setattr(backend, "get_rng_state", lambda device: generators[str(device)].get_state())
        monkeypatch.setattr(backend, "set_rng_state", lambda state, device: generators[str(device)].set_state(state))
    cudas = generators["cuda:0"], generators["cuda:1"]
    monkeypatch.setattr(torch.cuda, "manual_seed_all", lambda seed: [each.manual_seed(seed) for each in cudas])
    monkeypatch.setattr(torch.mps, "manual_seed", generators["mps"].manual_seed)
    with_gpus = SimpleNamespace(**vars(torch) | {"Generator": lambda device: torch.Generator()})
    monkeypatch.setattr("cambio_env.networks.luck.torch", with_gpus)
    return generators


def states(gpus):
    return [generator.get_state().tolist() for generator in (torch.default_generator, *gpus.values())]


def draw(generator):
    return torch.rand(1, generator=generator).item()


def test_a_run_on_the_cpu_leaves_every_generator_as_it_was(gpus):
    before = states(gpus)
    learner = Learner(Recipe(**TINY), ProcessGroup("cpu"), {})
    learner.start()
    learner.improve(0.0)
    assert states(gpus) == before


def test_dropout_on_a_gpu_follows_from_the_seed_the_update_and_the_rank(gpus):
    def first_draws(rank):
        learner = Learner(Recipe(network="tests.selfplay.helpers:Mlp", **GAMES), ProcessGroup("cpu"), {})
        learner.start()
        learner.group = SimpleNamespace(device=torch.device("cuda:1"), rank=rank, size=2)  # PPO keeps to the CPU
        drawn = {}

        def drop_out(*_):
            drawn.setdefault(learner.ppo.updates, draw(gpus["cuda:1"]))

        learner.network.own.register_forward_hook(drop_out)
        for _ in range(2):
            draw(gpus["cuda:1"])  # as a callback might
            before = states(gpus)
            learner.improve(0.0)
            assert states(gpus) == before
        return list(drawn.values())

    leader = first_draws(rank=0)
    assert first_draws(rank=0) == leader
    assert len({*leader, *first_draws(rank=1)}) == 4


def test_evaluating_in_an_env_seeds_each_gpu_in_use_and_puts_it_back(gpus, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)

    def draws():
        drawn = []

        def agent(observation, info):
            drawn.append([draw(generator) for generator in gpus.values()])
            return 0

        for generator in gpus.values():
            draw(generator)
        before = states(gpus)
        evaluate(agent, env=gymnasium.make("cambio_env:CambioCompact-v0"), deals=2)
        assert states(gpus) == before
        return drawn

    assert draws() == draws()


class Unsteady(Mlp):
    """On the first GPU, its answers move by this much from call to call, and it samples."""

    def __init__(self, step, gpus):
        super().__init__(711, 77)
        self.step, self.calls, self.luck = step, 0, lambda: draw(gpus["cuda:0"])

    def forward(self, observations):
        self.calls += 1
        return super().forward(observations)[0] + self.step * self.calls + self.luck()


def test_a_gpus_rounding_and_chance_are_not_taken_for_a_hidden_memory(gpus, monkeypatch):
    on_cpu = Unsteady(1e-4, gpus)
    on_cpu.luck = lambda: 0
    with pytest.raises(CambioError, match="answers the same position in two ways"):
        load_policy(on_cpu)
    move = torch.Tensor.to
    monkeypatch.setattr("cambio_env.networks.policy.device_of", lambda network: torch.device("cuda:0"))
    monkeypatch.setattr(torch.Tensor, "to", lambda tensor, *_: move(tensor, "cpu"))
    load_policy(Unsteady(1e-4, gpus))
    with pytest.raises(CambioError, match="answers the same position in two ways"):
        load_policy(Unsteady(0.1, gpus))


def test_on_a_gpu_the_network_gives_the_same_without_adding_in_any_order(monkeypatch):
    observations, masks = map(torch.from_numpy, decisions())
    network = CardNetwork(observations.shape[1], masks.shape[1])
    expected = network(observations)
    monkeypatch.setattr(torch.Tensor, "is_cpu", False, raising=False)
    monkeypatch.setattr(torch.Tensor, "index_add_", None, raising=False)
    torch.testing.assert_close(network(observations), expected)


def refuse(gradient):
    raise RuntimeError("cudnn RNN backward can only be called in training mode")


@pytest.mark.slow
@pytest.mark.parametrize("memory", ["gru", "lstm"])
def test_a_warm_start_takes_no_gradient_through_a_recurrent_layer_in_eval_mode(memory):
    def as_cudnn(layer, inputs, outputs):
        if isinstance(layer, torch.nn.RNNBase) and not layer.training:
            output = outputs[0] if torch.is_tensor(outputs[0]) else outputs[0].data
            if output.requires_grad:
                output.register_hook(refuse)

    fields = TINY | {"memory": memory, "steps": UPDATE, "quiet": True}
    first = train(out="first", **fields)
    with torch.nn.modules.module.register_module_forward_hook(as_cudnn):
        second = train(out="second", start_from="first", **fields | {"seed": 1})
    assert weights(second)["memory.cell.weight_hh_l0"] == pytest.approx(
        weights(first)["memory.cell.weight_hh_l0"], abs=0.05
    )
