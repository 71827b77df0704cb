name: napari-linework
display_name: Linework
visibility: public
categories: ["Annotation", "Measurement", "Segmentation"]
contributions:
  commands:
    - id: napari-linework.widget
      title: Find lines and rectangles
      python_name: napari_linework.plugin.widget:LineworkWidget
    - id: napari-linework.read
      title: Open Linework shapes or an MRC image
      python_name: napari_linework.plugin.files:get_reader
    - id: napari-linework.write
      title: Save shapes with their measurements
      python_name: napari_linework.plugin.files:write_layers
    - id: napari-linework.aerial
      title: Open the aerial sample
      python_name: napari_linework.plugin.demo:aerial
    - id: napari-linework.microscopy
      title: Open the microscopy sample
      python_name: napari_linework.plugin.demo:microscopy
  widgets:
    - command: napari-linework.widget
      display_name: Linework
  readers:
    - command: napari-linework.read
      filename_patterns: ["*.json", "*.mrc", "*.mrcs"]
  writers:
    - command: napari-linework.write
      display_name: Linework
      layer_types: ["shapes+", "points*", "vectors*", "image*", "labels*"]
      filename_extensions: [".json", ".csv", ".gpkg", ".geojson", ".zip", ".txt", ".png"]
  sample_data:
    - command: napari-linework.aerial
      key: aerial
      display_name: Village from above
    - command: napari-linework.microscopy
      key: microscopy
      display_name: Filaments and crystals
