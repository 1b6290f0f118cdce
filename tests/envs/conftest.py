import pytest
import tomli_w

from cambio_env import Rules


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    """OpenSpiel's game for any rules."""
    pyspiel = pytest.importorskip("pyspiel")

    def load(rules, players=2, snap_mask="all"):
        if isinstance(rules, Rules):
            fields = {name: "none" if value is None else value for name, value in rules.model_dump().items()}
            rules = tmp_path_factory.mktemp("rules") / "rules.toml"
            rules.write_text(tomli_w.dumps(fields))
        return pyspiel.load_game("cambio", {"rules": str(rules), "players": players, "snap_mask": snap_mask})

    return load
