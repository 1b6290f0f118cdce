"""What a person is told, when the rules keep a move from them."""

from cambio_env.game import Game


def why_no_snap(game: Game, seat: int) -> str | None:
    """Why snap windows now pass this seat by, if they do."""
    rules, view = game.rules, game.view(seat)
    if game.is_over or rules.snap == "off":
        return None
    held = sum(card is not None for card in view.hands[seat])
    if not held:
        return "You cannot snap: you have no cards."
    if view.caller == seat and rules.after_call != "plays_on":
        return "You cannot snap: under these rules, a caller may not."
    if held + rules.forfeit_cards > rules.max_hand:
        return f"You cannot snap: with {held} cards, you have no room for a forfeit."
    return None
