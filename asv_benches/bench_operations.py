"""Time and peak memory of every public operation, and the bytes and accuracy that result."""

import itertools
import shutil
import tempfile
from pathlib import Path

import hopenb

from . import inputs, plain, synthetic


class _Operations:
    """Subclasses name each operation in `params` and define a method of that name."""

    param_names = ["operation"]
    number, repeat, rounds, warmup_time = 1, 3, 1, 0

    def setup(self, _):
        self.folder = Path(tempfile.mkdtemp())
        self.seed, self.picture = inputs.indexed("seed", inputs.photo_folder(100)), inputs.query_file()
        self.new = hopenb.Index(self.folder / "new")

    def teardown(self, _):
        shutil.rmtree(self.folder)

    def time_operation(self, name):
        getattr(self, name)()

    def peakmem_operation(self, name):
        getattr(self, name)()


class Indexing(_Operations):
    params = ["photos", "photos_fast", "photos_plain", "video", "stream"]

    def setup(self, name):
        super().setup(name)
        self.pictures, self.clip = inputs.photo_folder(20), inputs.video(20)
        self.session = plain.float_network() if name == "photos_plain" else None
        hopenb.Index(self.folder / "warm").add(self.picture)

    def photos(self):
        self.new.add(self.pictures)

    def photos_fast(self):
        hopenb.Index(self.new.path, preset="fast").add(self.pictures)

    def photos_plain(self):
        plain.index(plain.frames_of(self.pictures), self.session)

    def video(self):
        self.new.add(self.clip)

    def stream(self):
        self.new.add(inputs.photos(20))


class Searching(_Operations):
    params = [
        "open",
        "encode",
        "search",
        "search_hope",
        "search_all",
        "search_ten",
        "screen_time",
        "watch",
        "sheet",
        "page",
    ]

    def setup(self, name):
        super().setup(name)
        self.index, self.frame = synthetic.index(5640), next(inputs.photos(1))
        self.index.search(self.picture)
        self.hits, self.watcher = self.seed.search(self.picture), hopenb.Watcher([self.picture], channels="rgb")
        self.watcher.match(self.frame[::-1])

    def open(self):
        hopenb.Index(self.index.path).info()

    def encode(self):
        hopenb.Query(self.picture)

    def search(self):
        self.index.search(self.picture)

    def search_hope(self):
        self.index.search(self.picture, method="hope")

    def search_all(self):
        self.index.search(self.picture, top=None, min_score=7)

    def search_ten(self):
        self.index.search_many([self.picture] * 10)

    def screen_time(self):
        hopenb.screen_time(self.index, {"patch": self.picture})

    def watch(self):
        self.watcher.match(self.frame)

    def sheet(self):
        self.hits.to_sheet(self.folder / "sheet.jpg")

    def page(self):
        self.hits.to_html(self.folder / "page.html")


class Upkeep(_Operations):
    params = ["skip_unchanged", "remove_and_compact", "relocate", "merge", "check"]

    def setup(self, name):
        super().setup(name)
        self.new.merge(synthetic.index(5640))

    def skip_unchanged(self):
        self.seed.add(inputs.photo_folder(100))

    def remove_and_compact(self):
        self.new.remove(end=100)
        self.new.compact()

    def relocate(self):
        self.seed.relocate(inputs.photo_folder(100), inputs.photo_folder(100))

    def merge(self):
        self.new.merge(self.seed)

    def check(self):
        self.new.check()


class Categories(_Operations):
    """Compare `photos` with that of Indexing."""

    params = ["learn", "photos", "search"]

    def setup(self, name):
        super().setup(name)
        for number, path in enumerate(itertools.islice(sorted(inputs.photo_folder(20).iterdir()), 15)):
            (instance := self.folder / "instances" / str(number % 5)).mkdir(parents=True, exist_ok=True)
            shutil.copy(path, instance)
        self.new.add_category(category := hopenb.learn(self.folder / "instances"))
        self.new.add(self.picture)
        self.category = category
        self.search()

    def learn(self):
        hopenb.learn(self.folder / "instances")

    def photos(self):
        self.new.add(inputs.photo_folder(20))

    def search(self):
        self.new.search(self.picture, category=self.category)


def timeraw_import():
    return "import hopenb"


def track_sealed_bytes_a_frame():
    return synthetic.index(4096).info()["bytes"] / 4096


track_sealed_bytes_a_frame.unit = "bytes"


class Accuracy:
    params, param_names, unit = [["match", "hope"], ["frames", "located"]], ["method", "measure"], "mAP"

    def setup(self, *_):
        self.index = inputs.objects_index()

    def track_objects(self, method, measure):
        return hopenb.evaluate(self.index, inputs.data("objects"), method=method)[measure]["mean"]


class CarAccuracy:
    params, param_names, unit = ["catalogue", "mixed"], ["set"], "mAP"

    def setup(self, _):
        self.category = inputs.car_category()

    def track_cars(self, name):
        index = hopenb.Index(inputs.scratch(f"{name}.hope"))
        return hopenb.evaluate(index, inputs.data("cars") / name, category=self.category)["frames"]["mean"]
