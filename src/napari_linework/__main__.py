import sys

from napari_linework.cli import main

sys.exit(main())
