"""A slow, plain model of one round, written from the rules without sight of the engine.

It imports nothing from the package. The round is a generator that reads like the rules: it yields each decision
and is sent the move. Chance comes from a `luck` object, and every outcome is checked to be a possible one:

- `luck.asked()`: the seat that a snap window asks next, or None if it closed.
- `luck.card(place)`: the name of a card out of a reshuffled deck that went to (seat, slot), or to None if drawn.
- `luck.forgot(seat, holder, slot)`: whether `seat` lost that card as the turn began.
"""

from dataclasses import dataclass, field


@dataclass(eq=False)
class Card:
    name: str
    known_by: set[int] = field(default_factory=set)
    shown_to: set[int] = field(default_factory=set)

    def show(self, *seats):
        self.known_by.update(seats)
        self.shown_to.update(seats)


def rank(name):
    return "joker" if name == "JK" else name[:-1]


def kind(name):
    if rank(name) == "K":
        return "red_king" if name[-1] in "HD" else "black_king"
    return rank(name)


def all_cards(counts):
    names = []
    for card_kind, count in counts.items():
        special = {"joker": ["JK"], "red_king": ["KH", "KD"], "black_king": ["KS", "KC"]}
        cycle = special.get(card_kind, [card_kind + suit for suit in "SHDC"])
        names += [cycle[i % len(cycle)] for i in range(count)]
    return names


def totals_after(rules, totals, scores):
    sums = [total + score for total, score in zip(totals, scores, strict=True)]
    return [total // 2 if rules.reset_at_limit and total == rules.score_limit else total for total in sums]


def match_is_over(rules, totals, rounds_played):
    return rounds_played >= rules.max_rounds or (rules.score_limit is not None and max(totals) >= rules.score_limit)


def next_lead(rules, last_lead, winners, totals):
    order = [(last_lead + steps) % len(totals) for steps in range(1, len(totals) + 1)]
    if rules.next_lead == "clockwise":
        return order[0]
    return min((seat for seat in order if seat in winners), key=totals.__getitem__)


class Round:
    def __init__(self, rules, num_players, deck, first_player, luck, snap_mask="all", forget=None):
        assert sorted(deck) == sorted(all_cards(rules.counts))
        self.rules, self.luck, self.snap_mask = rules, luck, snap_mask
        self.seats = list(range(num_players))
        self.forget = forget or [0.0] * num_players
        self.dealt = [Card(name) for name in deck]
        self.deck = list(self.dealt)  # top first
        self.hands = [[None] * rules.max_hand for _ in self.seats]
        self.pile, self.picked, self.last_turns = [], [], []
        self.held = self.caller = self.scores = self.winners = None
        self.due, self.turns, self.reshuffled = first_player, 0, False
        self.seen = set()  # what has come up, for tests that must know that they reached it
        self._script = self._round()
        self.player, self.phase, self.legal = next(self._script)

    def play(self, move):
        assert move in self.legal
        self.player, self.phase, self.legal = self._script.send(move)

    # The table

    def cards_of(self, seat):
        return [card for card in self.hands[seat] if card]

    def clockwise_from(self, seat):
        return self.seats[seat:] + self.seats[:seat]

    def places(self, mover, whose):
        """The (seat, slot) pairs that `mover` may name among its `own` cards, `other` players' or `any`."""
        return [
            (seat, slot)
            for seat in self.seats
            for slot, card in enumerate(self.hands[seat])
            if card and whose in ("any", "own" if seat == mover else "other")
            if not (seat == self.caller and self.rules.after_call == "locked")
        ]

    def at(self, place):
        return self.hands[place[0]][place[1]]

    def put(self, place, card):
        """Put `card` there, and return what was there."""
        old, self.hands[place[0]][place[1]] = self.at(place), card
        return old

    def throw(self, card):
        card.show(*self.seats)
        self.pile.append(card)

    def from_deck(self, place):
        if not self.deck:
            self.deck, self.pile = [Card(card.name) for card in self.pile[:-1]], self.pile[-1:]
            self.reshuffled = True
            self.seen.add("reshuffle in a forfeit" if place else "reshuffle")
        index = [card.name for card in self.deck].index(self.luck.card(place)) if self.reshuffled else 0
        return self.deck.pop(index)

    def choose(self, seat, phase, verb, places, *words):
        """Ask for one of the places, or one of the plain `words`."""
        own_only = verb in ("swap", "give", "shed")
        options = {
            f"{verb} {slot}" if own_only else f"{verb} {(holder - seat) % len(self.seats)}.{slot}": (holder, slot)
            for holder, slot in places
        } | {word: word for word in words}
        if list(options) == ["pass"]:
            return "pass"
        return options[(yield seat, phase, set(options))]

    # A round

    def _round(self):
        rules = self.rules
        for seat in self.seats:
            for slot in range(rules.hand_size):
                self.hands[seat][slot] = self.deck.pop(0)
                if slot >= rules.hand_size - rules.opening_peek:
                    self.hands[seat][slot].show(seat)
        self.throw(self.deck.pop(0))
        yield from self._window()
        while self.caller is None and self.turns < rules.max_turns * len(self.seats):
            seat = self.due
            yield from self._turn(seat)
            if self._may_call("after_turn"):
                answer = yield from self.choose(seat, "turn", None, [], "call", "pass")
                if answer == "call":
                    self._call(seat)
                    self.seen.add("call after a turn")
        while self.last_turns:
            seat = self.last_turns.pop(0)
            if self.cards_of(seat):
                yield from self._turn(seat)
            else:
                self.seen.add("skipped turn")
        self._score()
        yield None, "over", set()

    def _may_call(self, when):
        late_enough = self.turns >= self.rules.earliest_call * len(self.seats)
        return self.rules.call_when == when and self.caller is None and late_enough

    def _turn(self, seat):
        openings = ["draw"] + ["take"] * self.rules.take_discard + ["call"] * self._may_call("before_turn")
        opening = yield from self.choose(seat, "turn", None, [], *openings)
        self.turns += 1
        self.due = (seat + 1) % len(self.seats)
        self._forget()
        if opening == "call":
            self._call(seat)
            return
        if opening == "draw":
            self.held = self.from_deck(None)
            self.held.show(seat)
            choice = yield from self._place_held(seat, "drawn")
        else:
            self.held = self.pile.pop()
            choice = yield from self._place_held(seat, "taken")
        thrown = self.held if choice in ("discard", "mismatch") else self.put(choice, self.held)
        self.held = None
        self.throw(thrown)
        if choice == "discard" or (self.rules.power_on_swap_out and choice != "mismatch"):
            power = self.rules.powers[kind(thrown.name)]
            if power != "none":
                yield from getattr(self, f"_{power}")(seat)
                self.picked = []
        yield from self._window()

    def _place_held(self, seat, phase):
        """Returns the place that the held card goes to, "discard" or "mismatch"."""
        while True:
            free = [slot for _, slot in self.places(seat, "own") if (seat, slot) not in self.picked]
            verbs = ["swap", "shed"] if self.rules.exchange == "matching" and len(free) > 1 else ["swap"]
            plain = {"discard"} if phase == "drawn" and not self.picked else set()
            move = yield seat, phase, {f"{verb} {slot}" for verb in verbs for slot in free} | plain
            if move == "discard":
                return move
            self.picked.append((seat, int(move[-1])))
            if move.startswith("swap"):
                named, self.picked = self.picked, []
                return self._end_exchange(named)

    def _end_exchange(self, named):
        if len({rank(self.at(place).name) for place in named}) > 1:
            self.seen.add("wrong exchange")
            for place in named:
                self.at(place).show(*self.seats)
            return "mismatch"
        for place in named[:-1]:
            self.seen.add("right exchange")
            self.throw(self.put(place, None))
        return named[-1]

    def _forget(self):
        for holder in self.seats:
            for slot, card in enumerate(self.hands[holder]):
                for seat in sorted(card.known_by) if card else []:
                    if self.luck.forgot(seat, holder, slot):
                        assert self.forget[seat] > 0
                        card.known_by.remove(seat)
                        self.seen.add("forgetting")
                    else:
                        assert self.forget[seat] < 1

    def _call(self, seat):
        self.caller = seat
        self.last_turns = [other for other in self.clockwise_from(self.due) if other != seat]

    # Powers

    def _look(self, seat, phase, whose, *words):
        place = yield from self.choose(seat, phase, "look", self.places(seat, whose), *words)
        if place != "pass":
            self.at(place).show(seat)
        return place

    def _peek(self, seat):
        yield from self._look(seat, "peek", "own", "pass")

    def _spy(self, seat):
        yield from self._look(seat, "spy", "other", "pass")

    def _exchange(self, first, second):
        self.put(first, self.put(second, self.at(first)))
        self.seen.add("switch")

    def _blind(self, seat):
        anywhere = self.rules.blind_switch == "any"
        firsts = self.places(seat, "any" if anywhere else "own")
        seconds = self.places(seat, "any" if anywhere else "other")
        if not any(a != b for a in firsts for b in seconds):
            self.seen.add("power not offered")
            return
        first = yield from self.choose(seat, "blind", "switch", firsts, "pass")
        if first != "pass":
            self.picked = [first]
            second = yield from self.choose(seat, "blind", "switch", [p for p in seconds if p != first])
            self._exchange(first, second)

    def _king(self, seat):
        anywhere = self.rules.king_switch == "any"
        if not anywhere and not (self.places(seat, "own") and self.places(seat, "other")):
            self.seen.add("power not offered")
            return
        first = yield from self._look(seat, "king", "any" if anywhere else "own", "pass")
        if first == "pass":
            return
        self.picked = [first]
        if anywhere:
            partners = [place for place in self.places(seat, "any") if place != first]
        else:
            partners = [(yield from self._look(seat, "king", "other"))]
            self.picked = [first, *partners]
        second = yield from self.choose(seat, "king", "switch", partners, "pass")
        if second != "pass":
            self._exchange(first, second)

    # Snapping

    def matches(self, card):
        return rank(card.name) == rank(self.pile[-1].name)

    def snappable(self, seat):
        """What `seat` would be offered: nothing if it is not to be asked."""
        rules, count = self.rules, len(self.cards_of(seat))
        barred = seat == self.caller and rules.after_call != "plays_on"
        if rules.snap == "off" or barred or count == 0 or count + rules.forfeit_cards > rules.max_hand:
            return []
        places = self.places(seat, rules.snap)
        if self.snap_mask == "remembered":
            return [place for place in places if seat in self.at(place).known_by and self.matches(self.at(place))]
        return places

    def _window(self):
        done, again = set(), None
        while True:
            self.askable = [seat for seat in self.seats if seat not in done and self.snappable(seat)]
            if again in self.askable:
                self.askable = [again]
                self.seen.add("asked again")
            seat, again = self.luck.asked(), None
            if not self.askable:
                assert seat is None, f"seat {seat} is asked, but nobody can be"
                return
            assert seat in self.askable, f"seat {seat} is asked, not one of {self.askable}"
            place = yield from self.choose(seat, "snap", "snap", self.snappable(seat), "pass")
            if place == "pass":
                done.add(seat)
            elif not self.matches(self.at(place)):
                self._wrong_snap(seat, place)
                done.add(seat)
                if self.rules.window_closes == "first_snap":
                    return
            else:
                shed = yield from self._right_snap(seat, place)
                if shed or self.rules.window_closes != "never":
                    return
                again = seat

    def _wrong_snap(self, seat, place):
        self.seen.add("wrong snap")
        self.at(place).show(*self.seats)
        for _ in range(self.rules.forfeit_cards):
            gap = seat, self.hands[seat].index(None)
            self.put(gap, self.from_deck(gap))

    def _right_snap(self, seat, place):
        """Returns whether a card was shed."""
        self.seen.add("right snap")
        self.throw(self.put(place, None))
        shed = "pass"
        if place[0] != seat:
            gift = yield from self.choose(seat, "give", "give", self.places(seat, "own"))
            self.put(place, self.put(gift, None))
            self.seen.add("give")
        elif self.rules.snap_sheds:
            shed = yield from self.choose(seat, "shed", "shed", self.places(seat, "own"), "pass")
            if shed != "pass":
                self.throw(self.put(shed, None))
                self.seen.add("shed")
        if not self.cards_of(seat) and self.caller is None:
            self._call(seat)
            self.seen.add("empty hand")
        return shed != "pass"

    # The end

    def _score(self):
        rules, caller = self.rules, self.caller
        values = [sorted(rules.values[kind(card.name)] for card in self.cards_of(seat)) for seat in self.seats]
        self.scores = self._scores([sum(hand) for hand in values])
        if caller is None:
            self.seen.add("turn cap")
        self.winners = [seat for seat in self.seats if self.scores[seat] == min(self.scores)]
        if rules.tie_break == "cards" and len(self.winners) > 1:
            self.seen.add("tie-break")
            left = [seat for seat in self.winners if seat != caller]
            self.winners = [seat for seat in left if values[seat] == min(values[other] for other in left)]
        for seat in self.seats:
            for card in self.cards_of(seat):
                card.show(*self.seats)

    def _scores(self, totals):
        rules, caller, scores = self.rules, self.caller, list(totals)
        kamikazes = [sorted(rank(card.name) for card in self.cards_of(seat)) == [*"KKQQ"] for seat in self.seats]
        if rules.kamikaze_points is not None and any(kamikazes):
            self.seen.add("kamikaze")
            return [0 if has_it else rules.kamikaze_points for has_it in kamikazes]
        if rules.scoring == "lowest_zero":
            if caller is not None and totals[caller] == min(totals):
                scores[caller] = rules.call_won_points
                return scores
            scores = [0 if total == min(totals) else total for total in totals]
        if caller is not None:
            lowest = all(totals[caller] < totals[seat] for seat in self.seats if seat != caller)
            scores[caller] += rules.call_won_points if lowest else rules.call_lost_points
        return scores

    def view(self, seat):
        """The fields of the seat's `View` that the rules define."""
        order = self.clockwise_from(seat)

        def face(card):
            return None if card is None else card.name if seat in card.known_by else "?"

        def seen_by(card):
            return {order.index(other) for other in card.shown_to} if card else set()

        return {
            "hands": [[face(card) for card in self.hands[holder]] for holder in order],
            "seen_by": [[seen_by(card) for card in self.hands[holder]] for holder in order],
            "held": face(self.held),
            "pile": [card.name for card in self.pile],
            "deck_size": len(self.deck),
            "phase": "turn" if self.phase == "snap" and seat != self.player else self.phase,
            "picked": [(order.index(holder), slot) for holder, slot in self.picked],
            "turns": self.turns,
            "caller": None if self.caller is None else order.index(self.caller),
        }
