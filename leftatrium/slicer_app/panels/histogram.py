"""The histogram of surface distances, in the surface's own colours."""

from __future__ import annotations

import numpy as np
import qt

from leftatrium.slicer_app.distance_view import colour_at

_WIDTH, _HEIGHT = 360, 128
_LEFT, _RIGHT, _TOP, _BOTTOM = 42, 14, 8, 36
# Shares from 0.01% to 100%: the few large errors matter most.
_DECADES = 4


def draw_histogram(shares: np.ndarray, range_mm: float) -> qt.QPixmap:
    picture = qt.QPixmap(_WIDTH, _HEIGHT)
    picture.fill(qt.QColor(52, 56, 64))
    painter = qt.QPainter(picture)
    font = painter.font()
    font.setPixelSize(11)
    painter.setFont(font)
    painter.setPen(qt.QColor(230, 230, 230))
    width, height, base = _WIDTH - _LEFT - _RIGHT, _HEIGHT - _TOP - _BOTTOM, _HEIGHT - _BOTTOM
    for decade, text in [(0, "100%"), (2, "1%"), (4, "0.01%")]:
        level = _TOP + height * decade // _DECADES
        painter.fillRect(_LEFT, level, width, 1, qt.QColor(95, 100, 110))
        painter.drawText(4, level + 4, text)
    step = width / len(shares)
    for index in np.flatnonzero(shares).tolist():
        bar = max(2, round(height * (1 + float(np.log10(shares[index])) / _DECADES)))
        colour = qt.QColor(*(round(255 * part) for part in colour_at((index + 0.5) / len(shares))))
        painter.fillRect(_LEFT + round(index * step), base - bar, round(step) - 1, bar, colour)
    for quarter in range(5):
        painter.drawText(_LEFT + width * quarter // 4 - 6, base + 14, f"{range_mm * quarter / 4:g}")
    painter.drawText(_LEFT + 34, _HEIGHT - 6, "Share of both surfaces, by distance in mm")
    painter.end()
    return picture
