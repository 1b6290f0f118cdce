"""The picture of each path beside its peer."""

import io

from matplotlib.figure import Figure

from scripts.bench.timing import Loop

Comparison = tuple[Loop, float, Loop, float]  # ours and its rate, then the peer and its rate


def chart(comparisons: list[Comparison]) -> bytes:
    """Each pair has its own linear scale, so that the lengths of its bars show the ratio."""
    figure = Figure(figsize=(8, 0.95 * len(comparisons) + 0.4), layout="constrained")
    figure.suptitle("Decisions per second on one core (each pair to its own scale)", fontsize=11)
    for axes, (ours, rate, peer, peer_rate) in zip(figure.subplots(len(comparisons)), comparisons, strict=True):
        names = [loop.name.replace("`", "") for loop in (peer, ours)]
        bars = axes.barh(names, [peer_rate, rate], color=["#a9b1b8", "#0072b2"], height=0.75)
        axes.bar_label(bars, [f"{peer_rate:,.0f}", f"{rate:,.0f}  ({rate / peer_rate:.1f}x)"], padding=4)
        axes.set(xlim=(0, 1.35 * max(rate, peer_rate)), xticks=[])
        axes.spines[["top", "right", "bottom"]].set_visible(False)
        axes.tick_params(left=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    return picture.getvalue()
