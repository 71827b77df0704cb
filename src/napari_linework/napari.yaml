name: napari-linework
