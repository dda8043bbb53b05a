"""The panels' two small charts. They are painted, so that they need no change of layout."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator

import numpy as np
import qt

from leftatrium.slicer_app.distance_view import colour_at

_SIZE = 360, 128
_LEFT, _TOP, _WIDTH, _HEIGHT = 42, 8, 304, 84
_BASE = _TOP + _HEIGHT
# Shares from 0.01% to 100%: the few large errors matter most.
_DECADES = 4


@contextlib.contextmanager
def _chart(picture: qt.QPixmap, levels: list[str], caption: str) -> Iterator[qt.QPainter]:
    """With evenly spaced lines, named from the top down."""
    picture.fill(qt.QColor(52, 56, 64))
    painter = qt.QPainter(picture)
    font = painter.font()
    font.setPixelSize(11)
    painter.setFont(font)
    painter.setPen(qt.QColor(230, 230, 230))
    for number, text in enumerate(levels):
        level = _TOP + _HEIGHT * number // (len(levels) - 1)
        painter.fillRect(_LEFT, level, _WIDTH, 1, qt.QColor(95, 100, 110))
        painter.drawText(4, level + 4, text)
    painter.drawText(_LEFT + 34, _SIZE[1] - 6, caption)
    try:
        yield painter
    finally:
        painter.end()


def draw_histogram(shares: np.ndarray, range_mm: float) -> qt.QPixmap:
    """In the surface's own colours."""
    picture, step = qt.QPixmap(*_SIZE), _WIDTH / len(shares)
    caption = "Share of both surfaces, by distance in mm"
    with _chart(picture, ["100%", "1%", "0.01%"], caption) as painter:
        for index in np.flatnonzero(shares).tolist():
            bar = max(2, round(_HEIGHT * (1 + float(np.log10(shares[index])) / _DECADES)))
            rgb = (round(255 * part) for part in colour_at((index + 0.5) / len(shares)))
            left = _LEFT + round(index * step)
            painter.fillRect(left, _BASE - bar, round(step) - 1, bar, qt.QColor(*rgb))
        for quarter in range(5):
            left = _LEFT + _WIDTH * quarter // 4 - 6
            painter.drawText(left, _BASE + 14, f"{range_mm * quarter / 4:g}")
    return picture


def draw_cycle(volumes_ml: dict[str, float | None], shown: str) -> qt.QPixmap:
    picture, step = qt.QPixmap(*_SIZE), _WIDTH / len(volumes_ml)
    top = 2 * math.ceil(max(volume or 0 for volume in volumes_ml.values()) / 2)
    with _chart(picture, [str(top), str(top // 2), "0"], "Volume in mL, by phase") as painter:
        before = None
        for number, (phase, volume) in enumerate(volumes_ml.items()):
            x = _LEFT + round((number + 0.5) * step)
            if number % math.ceil(len(volumes_ml) / 10) == 0:
                painter.drawText(x - 7, _BASE + 14, phase[:4])
            point = (x, _BASE - round(_HEIGHT * volume / top)) if volume else None
            if point and before:
                painter.drawLine(*before, *point)
            if point:
                colour = qt.QColor(255, 200, 60) if phase == shown else qt.QColor(130, 190, 240)
                painter.fillRect(x - 3, point[1] - 3, 7, 7, colour)
            before = point
    return picture
