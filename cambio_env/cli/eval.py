"""`cambio eval`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cambio_env.cli import options, served


def eval_command(
    policy: options.PolicyArgument,
    against: Annotated[
        list[str], typer.Option(metavar="POLICY", help="The policy in all the other seats; or repeat it, for one each.")
    ] = ["counter"],  # noqa: B006
    baseline: Annotated[
        str | None, typer.Option(metavar="POLICY", help="Also give its gain on this policy, from far fewer deals.")
    ] = None,
    players: options.Players = None,
    rules: options.OwnRuleSet = None,
    deals: options.Deals = None,
    seed: options.Seed = 0,
    match: options.Match = None,
    forget: options.Forget = None,
    deterministic: Annotated[
        bool | None,
        typer.Option("--deterministic/--sampled", help="Its likeliest moves, or drawn ones. By default, as it says."),
    ] = None,
    workers: Annotated[int, typer.Option(help="Processes to play in.")] = 1,
    report: options.Report = None,
    save_games: Annotated[Path | None, typer.Option(help="Keep the ten worst losses in this new folder.")] = None,
    as_json: options.Json = False,
    by_deal: options.ByDeal = False,
    base_url: served.BaseUrl = None,
    style: served.Style = None,
    skip_snaps: served.SkipSnaps = None,
    fallback: served.Fallback = None,
    concurrency: served.Concurrency = None,
    transcript: served.Transcript = None,
    fields: served.Fields = None,
) -> None:
    """Measure a policy's margin and win rate, with 95% intervals."""
    from cambio_env.evaluation.checkpoints import with_checkpoints
    from cambio_env.evaluation.duel import evaluate

    options.check_by_deal(by_deal, as_json)
    given = options.table(players, rules, match, forget)
    given |= {"deals": deals, "seed": seed, "workers": workers, "deterministic": deterministic}
    asked: dict[str, Any] = {"style": style, "skip_snaps": skip_snaps, "fallback": fallback, "concurrency": concurrency}
    asked |= {"base_url": base_url, "transcript": transcript}
    player, *opponents, base = served.with_served([policy, *against, baseline], fields, **asked)

    def measure(policy: Any, **more: Any) -> Any:
        with options.progress_bar("Playing") as show:
            return evaluate(policy, options.one_or_all(opponents), progress=show, **given, **more)

    with options.showing_unsaved(as_json, report), options.showing_finished(_deals, as_json):
        result = measure(player, baseline=base, by_deal=by_deal, save_games=save_games)
    if save_games is not None:
        options.say_saved(result.saved, "losses", [policy, *against])
    options.show_results(result, as_json, report, lambda found: with_checkpoints(found, policy, measure))


def _deals(result: Any) -> str:
    return f"{result.deals:,} deals"
