"""PPO in JAX, with the vector env inside a jitted scan. It stands alone and needs no torch: install cambio-env[jax].

python training/jax_ppo.py --out jax.onnx
cambio eval jax.onnx
"""

import argparse
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import onnx
import optax
from jax import Array
from jax.experimental import io_callback
from onnx import helper, numpy_helper

import cambio_env

NUM_GAMES, ROLLOUT_STEPS, MINIBATCHES, EPOCHS, WIDTH = 256, 32, 16, 2, 128
LEARNING_RATE, ENTROPY = 3e-3, 0.03  # both fall to zero
GAE_LAMBDA, CLIP, VALUE_WEIGHT, MAX_GRADIENT_NORM = 0.85, 0.2, 0.5, 0.5  # there is no discount: every round ends
OBS_TYPE = "compact"
PADDED_ROWS = 256  # the one size of batch that `Player` shows to JAX

Layers = list[tuple[Array, Array]]  # the weights and biases of an MLP


class Parameters(NamedTuple):
    actor: Layers
    critic: Layers


class Seen(NamedTuple):
    """What the env shows, with a row for each game."""

    observations: Any
    masks: Any


class Transition(NamedTuple):
    seen: Seen
    actions: Array
    log_probs: Array
    values: Array
    rewards: Array
    dones: Array


# The network


def new_layers(key: Array, sizes: list[int], last_gain: float) -> Layers:
    gains = [2**0.5] * (len(sizes) - 2) + [last_gain]
    layers = zip(jax.random.split(key, len(gains)), itertools.pairwise(sizes), gains, strict=True)
    return [(jax.nn.initializers.orthogonal(gain)(key, shape), jnp.zeros(shape[1])) for key, shape, gain in layers]


def mlp(layers: Layers, inputs: Array) -> Array:
    for weights, biases in layers[:-1]:
        inputs = jax.nn.relu(inputs @ weights + biases)
    weights, biases = layers[-1]
    return inputs @ weights + biases


def log_probs_of(actor: Layers, seen: Seen) -> Array:
    return jax.nn.log_softmax(jnp.where(seen.masks, mlp(actor, seen.observations), -1e9))


def values_of(critic: Layers, seen: Seen) -> Array:
    return mlp(critic, seen.observations)[:, 0]


def of_actions(log_probs: Array, actions: Array) -> Array:
    return jnp.take_along_axis(log_probs, actions[:, None], axis=1)[:, 0]


# The env, as a function that jitted code can call


def jitted_step(env: Any, seen: Seen) -> Callable[[Array], tuple[Seen, Array, Array]]:
    """The games live outside JAX, so the calls must be `ordered`. `seen` gives the shapes."""

    def step(actions: Array) -> tuple[Seen, np.ndarray, np.ndarray]:
        observations, rewards, terminated, _, info = env.step(np.asarray(actions))
        return Seen(observations, info["action_mask"] != 0), rewards.astype(np.float32), terminated

    shapes = seen, np.zeros(env.num_envs, np.float32), np.zeros(env.num_envs, bool)
    return lambda actions: io_callback(step, shapes, actions, ordered=True)


# PPO


def collect(step: Callable[..., Any], parameters: Parameters, seen: Seen, key: Array) -> tuple[Seen, Transition]:
    def one_step(seen: Seen, key: Array) -> tuple[Seen, Transition]:
        log_probs = log_probs_of(parameters.actor, seen)
        actions = jax.random.categorical(key, log_probs)
        values = values_of(parameters.critic, seen)
        next_seen, rewards, dones = step(actions)
        return next_seen, Transition(seen, actions, of_actions(log_probs, actions), values, rewards, dones)

    return jax.lax.scan(one_step, seen, jax.random.split(key, ROLLOUT_STEPS))


def advantages_of(rollout: Transition, last_values: Array) -> Array:
    def one_step(later: tuple[Array, Array], step: Transition) -> tuple[tuple[Array, Array], Array]:
        next_advantages, next_values = later
        deltas = step.rewards + next_values * ~step.dones - step.values
        advantages = deltas + GAE_LAMBDA * next_advantages * ~step.dones
        return (advantages, step.values), advantages

    return jax.lax.scan(one_step, (jnp.zeros_like(last_values), last_values), rollout, reverse=True)[1]


def ppo_loss(parameters: Parameters, rows: Transition, advantages: Array, entropy_weight: Array) -> Array:
    log_probs = log_probs_of(parameters.actor, rows.seen)
    ratios = jnp.exp(of_actions(log_probs, rows.actions) - rows.log_probs)
    scaled = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    policy_loss = -jnp.minimum(ratios * scaled, ratios.clip(1 - CLIP, 1 + CLIP) * scaled).mean()
    value_loss = jnp.square(values_of(parameters.critic, rows.seen) - (rows.values + advantages)).mean()
    entropy = -(jnp.exp(log_probs) * log_probs).sum(axis=1).mean()
    return policy_loss + VALUE_WEIGHT * value_loss - entropy_weight * entropy


def learn(optimizer: Any, learner: tuple[Parameters, Any], batch: Any, entropy_weight: Array, key: Array) -> Any:
    """Some epochs over a rollout and its advantages. `learner` is the parameters and the optimizer's state."""
    flat = jax.tree.map(lambda array: array.reshape(-1, *array.shape[2:]), batch)

    def one_minibatch(learner: tuple[Parameters, Any], rows: Array) -> tuple[Any, None]:
        parameters, optimizer_state = learner
        transitions, advantages = jax.tree.map(lambda array: array[rows], flat)
        gradients = jax.grad(ppo_loss)(parameters, transitions, advantages, entropy_weight)
        changes, optimizer_state = optimizer.update(gradients, optimizer_state)
        return (optax.apply_updates(parameters, changes), optimizer_state), None

    orders = [jax.random.permutation(each, NUM_GAMES * ROLLOUT_STEPS) for each in jax.random.split(key, EPOCHS)]
    return jax.lax.scan(one_minibatch, learner, jnp.stack(orders).reshape(EPOCHS * MINIBATCHES, -1))[0]


def train(num_players: int, steps: int, seed: int) -> Layers:
    """Returns the actor."""
    options: dict[str, Any] = {"num_players": num_players, "obs_type": OBS_TYPE, "autoreset_mode": "SameStep"}
    env: Any = gymnasium.make_vec("cambio_env:Cambio-v0", NUM_GAMES, **options)
    observations, info = env.reset(seed=seed)
    seen = Seen(observations, info["action_mask"] != 0)
    step = jitted_step(env, seen)

    key, actor_key, critic_key = jax.random.split(jax.random.key(seed), 3)
    sizes = [observations.shape[1], WIDTH, WIDTH]
    actor = new_layers(actor_key, [*sizes, seen.masks.shape[1]], last_gain=0.01)
    parameters = Parameters(actor, new_layers(critic_key, [*sizes, 1], last_gain=1))
    updates = max(1, steps // (NUM_GAMES * ROLLOUT_STEPS))
    rate = optax.linear_schedule(LEARNING_RATE, 0, updates * EPOCHS * MINIBATCHES)
    optimizer = optax.chain(optax.clip_by_global_norm(MAX_GRADIENT_NORM), optax.adam(rate, eps=1e-5))

    @jax.jit
    def update(learner: Any, seen: Seen, entropy_weight: Array, key: Array) -> tuple[Any, Seen]:
        collect_key, learn_key = jax.random.split(key)
        seen, rollout = collect(step, learner[0], seen, collect_key)
        advantages = advantages_of(rollout, values_of(learner[0].critic, seen))
        return learn(optimizer, learner, (rollout, advantages), entropy_weight, learn_key), seen

    learner = parameters, optimizer.init(parameters)
    for done, update_key in enumerate(jax.random.split(key, updates)):
        learner, seen = update(learner, seen, ENTROPY * (1 - done / updates), update_key)
        if done % 50 == 49:
            margin = cambio_env.evaluate(Player(learner[0].actor), "counter", num_players, deals=500, seed=1).margin
            print(f"{(done + 1) * NUM_GAMES * ROLLOUT_STEPS:,} decisions: margin about {margin:+.1f}", flush=True)
    return learner[0].actor


# Playing the result


@jax.jit
def sample(actor: Layers, seen: Seen, key: Array) -> Array:
    return jax.random.categorical(key, log_probs_of(actor, seen))


class Player(cambio_env.Policy):
    """The actor in a seat, with no file. Its batches shrink as games end, and JAX compiles anew for every size.

    So it cuts each batch into pieces of one size, and pads the last.
    """

    obs_type = OBS_TYPE

    def __init__(self, actor: Layers) -> None:
        self.actor = actor
        self.reseed(0)

    def reseed(self, seed: int) -> None:
        self.key = jax.random.key(seed % 2**32)

    def act_batch(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        count, actions = len(masks), []
        padded = np.arange(count + -count % PADDED_ROWS) % count  # the first rows again, since no mask may be empty
        for rows in padded.reshape(-1, PADDED_ROWS):
            self.key, key = jax.random.split(self.key)
            actions.append(sample(self.actor, Seen(observations[rows], masks[rows] != 0), key))
        return np.concatenate(actions)[:count]


def as_onnx(actor: Layers) -> onnx.ModelProto:
    """A graph from observations to logits. For a network that is more than an MLP, use a converter."""
    nodes, tensors, last = [], [], "observations"
    for index, layer in enumerate(actor):
        names = f"weights_{index}", f"biases_{index}"
        tensors += [numpy_helper.from_array(np.asarray(array), name) for array, name in zip(layer, names, strict=True)]
        if index:
            nodes.append(helper.make_node("Relu", [last], [last := f"hidden_{index}"]))
        nodes.append(helper.make_node("Gemm", [last, *names], [last := f"linear_{index}"]))
    inputs = [helper.make_tensor_value_info("observations", onnx.TensorProto.FLOAT, ["games", len(actor[0][0])])]
    outputs = [helper.make_tensor_value_info(last, onnx.TensorProto.FLOAT, ["games", len(actor[-1][1])])]
    graph = helper.make_graph(nodes, "actor", inputs, outputs, tensors)
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 18)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=1_000_000, help="the learner's decisions")
    parser.add_argument("--players", type=int, choices=range(2, 7), default=2)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default="jax.onnx", help="a new policy file")
    args = parser.parse_args()
    if args.out.exists() or not args.out.parent.is_dir():
        parser.error(f"--out must be a new file in a folder that exists, not {args.out}")
    if not 0 <= args.seed < 2**32:
        parser.error(f"--seed must be from 0 to 2**32 - 1, not {args.seed}")
    actor = train(args.players, args.steps, args.seed)
    table = {"num_players": args.players, "obs_type": OBS_TYPE, "reads_mask": True}
    notes = {"library": "JAX PPO", "steps": args.steps, "seed": args.seed}
    cambio_env.export_policy(as_onnx(actor), args.out, training=notes, **table)
    print(cambio_env.evaluate(args.out, "counter"))


if __name__ == "__main__":
    main()
