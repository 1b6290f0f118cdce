"""Write a lean graph, without weights, for each slower graph that policy files are known to have.

Those are the graphs of the shipped files, and of default and quickstart runs from 0.2.0. The files stay as
they are, and so keep their fingerprints. Each lean graph is named after the one that it stands in for. Run this after
making the per-card network's export quicker.
"""

from pathlib import Path

import onnx

from cambio_env.agents.loading import load
from cambio_env.agents.onnx_edits import Model, graph_digest
from cambio_env.agents.policy_file import FilePolicy
from cambio_env.agents.sessions import LEAN_GRAPHS
from cambio_env.encoding.encoders import encoder_for
from cambio_env.engine.setup import Setup
from cambio_env.files import shipped, write_atomic
from cambio_env.networks.card import CardNetwork
from cambio_env.networks.export import Exporter
from cambio_env.networks.policy import TorchPolicy
from cambio_env.selfplay.run.warm_start import stored_weights
from scripts.doc_blocks import ROOT


def network_of(file: FilePolicy) -> CardNetwork:
    """The file's network, with its weights."""
    spec, recipe, weights = file.spec, file.metadata.training["recipe"], stored_weights(file)
    encoder = encoder_for(Setup.of(file.metadata.rules, file.metadata.num_players), spec.obs_type)
    network = CardNetwork(
        encoder.size,
        encoder.num_actions,
        **{name: recipe[name] for name in ("width", "card_width", "depth")},
        tells_sheds="shed.weight" in weights,
        memory=recipe.get("memory") or "none",
        reads_rules=spec.reads_rules,
    )
    assert not network.load_state_dict(weights, strict=False).unexpected_keys
    return network


def lean_graph(file: FilePolicy) -> bytes:
    policy = TorchPolicy(file.name, network_of(file), file.spec)
    model = onnx.load_from_string(Exporter(policy).policy_bytes(policy, {}))
    stored = {tensor.name for tensor in onnx.load_from_string(file.model).graph.initializer}
    others = [tensor for tensor in model.graph.initializer if tensor.name not in stored]
    model.graph.ClearField("initializer")
    model.graph.initializer.extend(others)
    model.ClearField("metadata_props")
    return bytes(model.SerializeToString())


def write_graph(path: Path) -> None:
    file = load(path)
    assert isinstance(file, FilePolicy)
    graph = Model.FromString(file.model).graph
    lean = lean_graph(file)
    if len(Model.FromString(lean).graph.node) < len(graph.node):
        write_atomic(LEAN_GRAPHS / f"{graph_digest(graph)}.graph", lean)


def main() -> None:
    for path in [*shipped("policies").rglob("*.onnx"), *ROOT.glob("tests/data/policy_v3_*.onnx")]:
        write_graph(path)


if __name__ == "__main__":
    main()
