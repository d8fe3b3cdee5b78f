"""Store an index with every kind of content: sealed and open segments, a removal, a stream and a category."""

import sys
import tempfile
from pathlib import Path

import hopenb
from hopenb.indexing import segments
from tests.scenes import TINY, noise, photo, save, write_video

folder = Path(sys.argv[1])
segments.SEALED_FRAMES = 5
with tempfile.TemporaryDirectory() as scratch:
    for number in range(6):
        save(Path(scratch, "things", str(number // 2), f"{number}.png"), noise(100 + number))
    category = hopenb.learn(Path(scratch, "things"))
    index = hopenb.Index(folder / "index", **TINY)
    index.add_category(category)
    index.add(
        write_video(Path(scratch, "clip.mp4"), map(noise, range(5))).read_bytes(), id="clip", tags={"camera": "yard"}
    )
index.add(photo("chelsea"), id="cat", start=1_700_000_000)
with index.stream("door", channels="rgb") as door:
    door.append(noise(20), 7.5)
    door.append(noise(20), 9)
index.remove("clip", start=3, end=3)
category.save(folder / "category")
hopenb.Query(noise(1), name="noise").save(folder / "query")
