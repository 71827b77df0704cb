"""A sortable table of features."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtCore import QAbstractTableModel, QItemSelection, QItemSelectionModel, Qt, Signal
from qtpy.QtWidgets import QTableView

_ROLE = Qt.ItemDataRole


class _Model(QAbstractTableModel):
    """Shows a frame whose index is each shape's row in its sheet."""

    def __init__(self) -> None:
        super().__init__()
        self.frame = pd.DataFrame()
        self.units: dict[str, str] = {}

    def rowCount(self, parent: Any = None) -> int:
        return len(self.frame)

    def columnCount(self, parent: Any = None) -> int:
        return self.frame.shape[1]

    def data(self, index: Any, role: int = _ROLE.DisplayRole) -> Any:
        if role != _ROLE.DisplayRole:
            return None
        value = self.frame.iat[index.row(), index.column()]
        if isinstance(value, float | np.floating):
            return "" if np.isnan(value) else f"{value:.5g}"
        return "" if value is None else str(value)

    def headerData(self, section: int, orientation: Any, role: int = _ROLE.DisplayRole) -> Any:
        if role != _ROLE.DisplayRole or orientation != Qt.Orientation.Horizontal:
            return None
        name = self.frame.columns[section]
        return f"{name} ({self.units[name]})" if name in self.units else str(name)


class Table(QTableView):
    picked = Signal(list)
    """The sheet's rows that the user has selected here."""

    def __init__(self) -> None:
        super().__init__()
        self._model = _Model()
        self._marked: Sequence[int] = ()
        self._quiet = False
        self.setModel(self._model)
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(20)
        header = self.horizontalHeader()
        header.setDefaultSectionSize(78)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorShown(True)
        header.sortIndicatorChanged.connect(self._resort)
        self.selectionModel().selectionChanged.connect(self._on_selection)
        self.setMinimumHeight(110)

    @property
    def frame(self) -> pd.DataFrame:
        """The rows as they are shown."""
        return self._model.frame

    def show_rows(self, frame: pd.DataFrame, units: dict[str, str]) -> None:
        header = self.horizontalHeader()
        if 0 <= (column := header.sortIndicatorSection()) < frame.shape[1]:
            rising = header.sortIndicatorOrder() == Qt.SortOrder.AscendingOrder
            by_text = frame.dtypes.iloc[column].kind == "O"
            key = (lambda values: values.astype(str)) if by_text else None
            frame = frame.sort_values(
                frame.columns[column], ascending=rising, kind="stable", key=key
            )
        self._model.beginResetModel()
        self._model.frame, self._model.units = frame, units
        self._model.endResetModel()

    def mark(self, rows: Sequence[int]) -> None:
        """Select these rows of the sheet, without saying so."""
        self._marked = rows
        if self._quiet:
            return
        places = np.flatnonzero(self.frame.index.isin(rows))
        selection = QItemSelection()
        for run in np.split(places, np.flatnonzero(np.diff(places) > 1) + 1) if len(places) else []:
            selection.select(
                self._model.index(int(run[0]), 0),
                self._model.index(int(run[-1]), self.frame.shape[1] - 1),
            )
        self._quiet = True
        self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self._quiet = False
        if len(places):
            self.scrollTo(self._model.index(int(places[0]), max(self.columnAt(0), 0)))

    def _resort(self, *_: Any) -> None:
        self.show_rows(self.frame, self._model.units)
        self.mark(self._marked)

    def _on_selection(self, *_: Any) -> None:
        if self._quiet:
            return
        spans = self.selectionModel().selection()
        places = [place for span in spans for place in range(span.top(), span.bottom() + 1)]
        self._quiet = True
        try:
            self.picked.emit(self.frame.index[places].tolist())
        finally:
            self._quiet = False
