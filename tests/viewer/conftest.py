import pytest
from drawing import noisy, rect
from npe2 import PluginManager, PluginManifest

from napari_linework.plugin.widget import LineworkWidget

PATIENCE = 300_000  # milliseconds; a first run compiles


@pytest.fixture
def viewer(make_napari_viewer):
    plugins = PluginManager.instance()
    for name in ("napari", "napari-linework"):
        if name not in plugins:
            plugins.register(PluginManifest.from_distribution(name))
    return make_napari_viewer()


@pytest.fixture
def boxes(viewer):
    """An image layer with two rectangles, and so eight segments."""
    pixels = rect((36, 64), 80, 30, 0) + rect((92, 64), 50, 24, 20)
    return viewer.add_image(noisy(pixels, 2), name="boxes")


@pytest.fixture
def widget(viewer, qtbot):
    dock = LineworkWidget(viewer)
    viewer.window.add_dock_widget(dock)
    qtbot.waitUntil(lambda: not dock.previewer.is_busy, timeout=PATIENCE)
    return dock


@pytest.fixture
def wait(qtbot):
    return lambda condition: qtbot.waitUntil(condition, timeout=PATIENCE)


@pytest.fixture
def press_run(wait):
    def press(dock):
        dock.run_button.click()
        wait(lambda: not dock.runner.is_busy)

    return press


@pytest.fixture
def notices():
    """The messages that napari has been given since the test began."""
    from napari.utils.notifications import notification_manager

    start = len(notification_manager.records)
    return lambda: [record.message for record in notification_manager.records[start:]]
