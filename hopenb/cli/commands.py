"""One function for each command. It returns the exit status, or None for success."""

import json
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import hopenb
from hopenb._progress import OnProgress, Progress
from hopenb.errors import ArgumentError
from hopenb.reports.page import save_page
from hopenb.reports.results import Results, save_csv, save_hits_csv
from hopenb.reports.sheet import save_sheet
from hopenb.reports.thumbnails import span
from hopenb.search.ranking import PRESENT

_FILTERS = "sources tags start end after before"
_METHOD = "method budget expand category"


def _given(options: Namespace, names: str) -> dict[str, Any]:
    chosen = {name: value for name, value in vars(options).items() if name in names.split()}
    converters = {"tags": dict, "box": tuple, "region": tuple}
    return {name: converters[name](value) if name in converters else value for name, value in chosen.items()}


def _open(options: Namespace) -> "hopenb.Index":
    return hopenb.Index(options.index, **_given(options, "preset resolution cells threads"))


@contextmanager
def _progress_bar(unit: str = "frame") -> Iterator[OnProgress]:
    from tqdm import tqdm

    with ExitStack() as stack:
        bars: list[tqdm] = []

        def show(progress: Progress) -> None:
            if not bars:  # A run with nothing to do, or a bad argument, shows no bar.
                bars.append(stack.enter_context(tqdm(total=progress.total, unit=unit, mininterval=0.5)))
            bars[0].total = progress.total
            bars[0].update(progress.done - bars[0].n)

        yield show


def _print_hits(results: list[Results]) -> None:
    for hits in results:
        print(_printable(f"{hits.query.name}:" + " no hits" * (not hits)))
        for hit in hits:
            box = " ".join(f"{value:.0f}" for value in hit.box)
            print(
                _printable(
                    f"{hit.score:7.2f}{' ?'[not hit.verified]} {span(hit):18} [{box}]".ljust(52) + f" {hit.source}"
                )
            )


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()


def index(options: Namespace) -> int:
    if not options.paths and not options.category:
        raise ArgumentError("give a PATH to index, or a --category")
    library, failed = _open(options), []
    for category in options.category:
        with _progress_bar() as progress:
            failed += library.add_category(category, progress).failed
    with ExitStack() as stack:
        executor = (
            stack.enter_context(_cluster(options.scheduler)).get_executor(pure=False)
            if "scheduler" in options
            else None
        )
        progress = stack.enter_context(_progress_bar())
        added = library.add(
            options.paths,
            strict=False,
            progress=progress,
            executor=executor,
            **_given(options, "fps tags start"),
        )
    failed += added.failed
    print(f"{added.frames} frames added from {added.sources} files; {added.unchanged} unchanged, {len(failed)} failed")
    return 1 if failed else 0


def _cluster(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise ArgumentError("--scheduler needs Dask: install hopenb with its `dask` extra") from None
    return distributed.Client(address, set_as_default=False)


def search(options: Namespace) -> None:
    library, choices = (
        _open(options),
        _given(options, f"box negatives top frames min_score region per_frame {_METHOD} {_FILTERS}"),
    )
    queries = [options.images] if options.together else options.images
    if "at" in options:
        if "box" not in options:
            raise ArgumentError("--at needs a --box")
        queries = [library.query(source, choices["box"], options.at) for source in options.images]
        del choices["box"]
    if "min_score" in options:
        choices.setdefault("top", None)
    results = library.search_many(queries, **choices)
    if options.json:
        for hits in results:
            print("".join(json.dumps(record) + "\n" for record in hits.to_records()), end="")
    else:
        _print_hits(results)
    if "csv" in options:
        save_hits_csv(results, options.csv)
    for option, save in {"sheet": save_sheet, "html": save_page}.items():
        if option in options:
            save([(hits.query, hits) for hits in results], getattr(options, option))


def screen_time(options: Namespace) -> None:
    from hopenb.reports.screen_time import ScreenTime

    queries: dict[str, list[str]] = {}
    for image in options.images:
        name, path = image.split("=", 1) if "=" in image and not Path(image).exists() else (Path(image).stem, image)
        queries.setdefault(name, []).append(path)
    rows = hopenb.screen_time(_open(options), queries, **_given(options, f"min_score gap {_FILTERS}"))
    print(f"{'query':16} {'seconds':>9} {'appearances':>11} {'share':>7}  source")
    for row in rows:
        print(_printable(f"{row.query:16} {row.seconds:9.1f} {row.appearances:11} {row.share:7.1%}  {row.source}"))
    if "csv" in options:
        save_csv((row._asdict() for row in rows), ScreenTime._fields, options.csv)


def evaluate(options: Namespace) -> None:
    with _progress_bar() as progress:
        scores = hopenb.evaluate(_open(options), options.folder, progress, **_given(options, _METHOD))
    for measure, groups in scores.items():
        print(f"{measure:9}" + "  ".join(f"{group} {value:.3f}" for group, value in groups.items()))


def learn(options: Namespace) -> None:
    if not Path(options.file).absolute().parent.is_dir() or Path(options.file).is_dir():
        raise ArgumentError(f"{options.file}: cannot be written; FILE comes before INSTANCES, in a folder that exists")
    choices = _given(options, "negatives attributes random table features proposals threads")
    with _progress_bar("picture") as progress:
        category = hopenb.learn(options.instances, name=Path(options.file).stem, progress=progress, **choices)
    category.save(options.file)
    print(f"saved {options.file}")


def remove(options: Namespace) -> int:
    filters = _given(options, _FILTERS)
    if options.named:
        filters["sources"] = options.named + filters.get("sources", [])
    if "older_than" in options:
        filters["before"] = time.time() - options.older_than * 86400
    print(f"{_open(options).remove(**filters)} frames removed; `hopenb compact` frees their space")
    return 0


def relocate(options: Namespace) -> None:
    print(f"{_open(options).relocate(options.old, options.new)} sources moved")


def merge(options: Namespace) -> None:
    for other in options.others:
        _open(options).merge(other)


def compact(options: Namespace) -> None:
    _open(options).compact()


def check(options: Namespace) -> None:
    _open(options).check()
    print("every checksum is right")


def info(options: Namespace) -> None:
    facts = _open(options).info()
    print(json.dumps(facts) if options.json else "\n".join(f"{name:14} {value}" for name, value in facts.items()))


def demo(options: Namespace) -> None:
    from hopenb.demo import make

    folder = Path(options.folder)
    clip, queries = make(folder)
    library = hopenb.Index(folder / "demo.hope")
    with _progress_bar() as progress:
        library.add(clip, progress=progress)
    _print_hits(library.search_many(queries, min_score=PRESENT))
    save_sheet([(hits.query, hits) for hits in library.search_many(queries, top=3, frames=True)], folder / "hits.jpg")
    print(f"saved {folder / 'hits.jpg'}")


def prepare(options: Namespace) -> None:
    print(hopenb.prepare(**_given(options, "weights categories")))
