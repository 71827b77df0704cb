"""Three small plots, painted in the colours of napari's theme."""

from typing import Any

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt, Signal
from qtpy.QtGui import QColor, QPainter, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

from napari_linework.arrays import Floats

_BARS, _MODES, _PICKED = QColor("#2a9fd6"), QColor("#d6409f"), QColor("#f08c00")
_MOST_MARKS = 4000
_ALIGN = Qt.AlignmentFlag


class _Plot(QWidget):
    def __init__(self, tooltip: str, height: int) -> None:
        super().__init__()
        self.setToolTip(tooltip)
        self.setMinimumHeight(height)

    def paintEvent(self, event: Any) -> None:
        painter = QPainter(self)
        try:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            font = painter.font()
            font.setPixelSize(10)
            painter.setFont(font)
            painter.setPen(self.palette().windowText().color())
            self._paint(painter)
        finally:
            painter.end()

    def _paint(self, painter: QPainter) -> None:
        raise NotImplementedError

    def _area(self, left: float = 4) -> QRectF:
        return QRectF(self.rect()).adjusted(left, 4, -4, -16)

    def _label_below(self, painter: QPainter, area: QRectF, *texts: str) -> None:
        strip = QRectF(area.left(), area.bottom() + 2, area.width(), 14)
        for text, side in zip(
            texts, (_ALIGN.AlignLeft, _ALIGN.AlignHCenter, _ALIGN.AlignRight), strict=True
        ):
            painter.drawText(strip, side, text)


class HoughPlot(_Plot):
    """Each segment's votes as a dot, and each mode as a ring, over theta and rho."""

    picked = Signal(int)

    def __init__(self) -> None:
        super().__init__(
            "Hough space. Dots are votes and rings are modes; click one to select its lines.", 130
        )
        self.set_data(np.empty((0, 3)), np.empty((0, 3)), [])

    def set_data(self, votes: Floats, modes: Floats, selected: list[int]) -> None:
        """Each row is theta, rho and weight. `selected` lists rows of `modes`."""
        self._votes, self._modes, self._selected = votes, modes, selected
        rho = np.r_[0, 1, votes[:, 1], modes[:, 1]]
        self._low, self._high = np.nanmin(rho), np.nanmax(rho)
        self.update()

    def positions(self, rows: Floats) -> Floats:
        """Where rows of theta and rho are in the widget, as (x, y)."""
        area = self._area(36).adjusted(5, 5, -5, -5)
        x = area.left() + rows[:, 0] / 180 * area.width()
        y = area.bottom() - (rows[:, 1] - self._low) / (self._high - self._low) * area.height()
        return np.c_[x, y]

    def mousePressEvent(self, event: Any) -> None:
        point = event.position()
        distances = np.hypot(*(self.positions(self._modes) - [point.x(), point.y()]).T)
        if (distances < 10).any():
            self.picked.emit(int(np.nanargmin(distances)))

    def _paint(self, painter: QPainter) -> None:
        area = self._area(36)
        painter.drawRect(area)
        self._label_below(painter, area, "0°", "theta", "180°")
        side = QRectF(0, area.top(), 33, area.height())
        for text, place in (
            (f"{self._high:.0f}", _ALIGN.AlignTop),
            ("rho", _ALIGN.AlignVCenter),
            (f"{self._low:.0f}", _ALIGN.AlignBottom),
        ):
            painter.drawText(side, place | _ALIGN.AlignRight, text)
        painter.setPen(QPen(_BARS, 2))
        painter.drawPoints(
            QPolygonF(
                [QPointF(*point) for point in self.positions(_heaviest(self._votes, _MOST_MARKS))]
            )
        )
        most = np.nanmax([1, *self._modes[:, 2]])
        for colour, width, modes in (
            (_MODES, 1, _heaviest(self._modes, 300)),
            (_PICKED, 2.5, self._modes[self._selected[:_MOST_MARKS]]),
        ):
            painter.setPen(QPen(colour, width))
            for point, votes in zip(self.positions(modes), modes[:, 2], strict=True):
                radius = 2 + 4 * (votes / most) ** 0.5
                painter.drawEllipse(QPointF(*point), radius, radius)


def _heaviest(rows: Floats, count: int) -> Floats:
    rows = rows[np.isfinite(rows).all(1)]
    return rows[np.argsort(-rows[:, 2])[:count]]


class Rose(_Plot):
    """The total length in each 10 degrees of direction. A petal's area is in proportion to it."""

    def __init__(self) -> None:
        super().__init__("Orientation, weighted by length.", 100)
        self.totals = np.zeros(18)

    def set_data(self, angles: Floats, lengths: Floats) -> None:
        known = np.isfinite(angles + lengths)
        shifted = (angles[known] + 5) % 180
        self.totals, _ = np.histogram(shifted, 18, (0, 180), weights=lengths[known])
        self.update()

    def _paint(self, painter: QPainter) -> None:
        area = self._area()
        radius = min(area.width(), area.height()) / 2
        painter.drawEllipse(area.center(), radius, radius)
        self._label_below(painter, area, "", "orientation", "")
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(_BARS)
        for number, total in enumerate(np.tile(self.totals, 2)):
            size = radius * (total / (self.totals.max() or 1)) ** 0.5
            bounds = QRectF(area.center().x() - size, area.center().y() - size, 2 * size, 2 * size)
            painter.drawPie(bounds, (10 * number - 5) * 16, 10 * 16)


class Histogram(_Plot):
    def __init__(self) -> None:
        super().__init__("How many shapes have each length.", 100)
        self.set_data(np.empty(0), "px")

    def set_data(self, lengths: Floats, unit: str) -> None:
        lengths = lengths[np.isfinite(lengths)]
        self._longest, self._unit = lengths.max(initial=0) or 1, unit
        self.counts = np.histogram(lengths, 24, (0, self._longest))[0]
        self.update()

    def _paint(self, painter: QPainter) -> None:
        area = self._area()
        painter.drawLine(area.bottomLeft(), area.bottomRight())
        self._label_below(painter, area, "0", "length", f"{self._longest:.4g} {self._unit}")
        painter.drawText(area, _ALIGN.AlignRight | _ALIGN.AlignTop, f"tallest: {self.counts.max()}")
        width = area.width() / len(self.counts)
        for number, count in enumerate(self.counts):
            height = (area.height() - 12) * count / (self.counts.max() or 1)
            painter.fillRect(
                QRectF(area.left() + number * width, area.bottom() - height, width - 1, height),
                _BARS,
            )
