"""The picture of a run's losses."""

from __future__ import annotations

from pathlib import Path

from matplotlib.figure import Figure
from scipy import ndimage

from leftatrium.files import written_whole
from leftatrium.training.loop import History


def save_loss_plot(histories: dict[str, History], path: Path) -> None:
    figure = Figure(figsize=(4.5 * len(histories), 3.5), layout="constrained")
    panels = figure.subplots(1, len(histories), squeeze=False)[0]
    for axes, (name, history) in zip(panels, histories.items(), strict=True):
        axes.plot(history.losses, color="0.8", linewidth=0.5)
        axes.plot(ndimage.uniform_filter1d(history.losses, len(history.losses) // 40 + 1))
        axes.set(title=name, xlabel="step", ylabel="training loss")
        axes.set_yscale("symlog", linthresh=0.1)
    with written_whole(path) as draft:
        figure.savefig(draft, dpi=100)
