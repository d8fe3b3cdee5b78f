"""Write VGG-16's convolutions as a float32 ONNX graph: uint8 RGB (1, rows, columns, 3) in, conv5_3 out.

`hopenb prepare` writes the 8-bit graphs that hopenb itself runs.
"""

import argparse
from pathlib import Path

from hopenb.vision import export

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.parse_args().file.write_bytes(export.convolutions(export.fetch_weights(), slice(None), ["conv5_3"], None))
