"""`cambio review`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cambio_env.cli import options
from cambio_env.errors import CambioError
from cambio_env.files import MAX_JSON_BYTES, read_bytes


def review_command(
    subject: Annotated[
        str, typer.Argument(metavar="POLICY|RECORD", help=f"{options.POLICY_HELP} Or a game, as FILE.json.")
    ],
    reference: Annotated[str, typer.Option(help="The policy whose moves are the measure.")] = "champion",
    against: Annotated[
        list[str] | None, typer.Option(metavar="POLICY", help="As for eval (default: the reference).")
    ] = None,
    players: options.Players = None,
    rules: options.OwnRuleSet = None,
    deals: Annotated[
        int | None, typer.Option(help="Deals, each played from every seat (default: 500; 100 for text).")
    ] = None,
    forget: options.Forget = None,
    seat: Annotated[
        int | None, typer.Option(help="In a record, the seat to review (default: the one it was saved for, or all).")
    ] = None,
    seed: options.Seed = 0,
    worst: Annotated[int, typer.Option(help="How many of the worst moves to list.")] = 5,
    effort: Annotated[float, typer.Option(help="Take so many times as long, for narrower intervals.")] = 1.0,
    report: options.Report = None,
    save_games: Annotated[Path | None, typer.Option(help="Keep the worst moves' games in this new folder.")] = None,
    as_json: options.Json = False,
) -> None:
    """Find the points that a policy, or one game's player, loses in each kind of decision, and the worst moves."""
    from cambio_env.evaluation.review.policy import review

    for_policy = {"against": against, "players": players, "rules": rules, "deals": deals, "forget": forget}
    is_record = subject.lower().endswith(".json")
    for name, value in (for_policy if is_record else {"seat": seat}).items():
        if value is not None:
            raise CambioError(f"--{name} is for the review of {'a policy' if is_record else 'a record, FILE.json'}")
    with options.showing_unsaved(as_json, report), options.progress_bar("Reviewing") as show:
        given: dict[str, Any] = {"reference": reference, "seed": seed, "worst": worst, "effort": effort}
        given |= {"save_games": save_games, "progress": show}
        if is_record:
            found = _review_record(subject, seat, given)
        else:
            given |= {"rules": rules, "forget": options.one_or_all(forget)}
            found = review(subject, options.one_or_all(against), players, deals, **given)
    if save_games is not None:
        options.say_saved(found.saved, "mistakes", [] if is_record else [subject, *(against or [reference])])
    options.show_results(found, as_json, report)


def _review_record(path: str, seat: int | None, given: dict[str, Any]) -> Any:
    from cambio_env.evaluation.review.game import review_game
    from cambio_env.game.record import parse_record

    record = read_bytes(path, MAX_JSON_BYTES)
    try:
        saved_for = parse_record(record).focus_seat
    except CambioError as error:
        raise CambioError(f"{path}: {error}") from None
    return review_game(record, saved_for if seat is None else seat, **given)
