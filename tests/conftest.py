import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture
def geotiff(tmp_path):
    """Writes (bands, rows, columns) pixels. By default: a 70 x 40 px box on a 0.3 m UTM grid."""
    import rasterio

    def write(
        pixels=None, crs="EPSG:32632", corner=(500000, 5400000), size=0.3, name="map.tif", **extra
    ):
        if pixels is None:
            pixels = np.zeros((1, 128, 128), np.uint8)
            pixels[:, 20:60, 30:100] = 200
        transform = rasterio.Affine(size, 0, corner[0], 0, -size, corner[1])
        count, height, width = pixels.shape
        with rasterio.open(
            tmp_path / name,
            "w",
            "GTiff",
            width,
            height,
            count,
            crs,
            transform,
            pixels.dtype,
            **extra,
        ) as file:
            file.write(pixels)
        return tmp_path / name

    return write
