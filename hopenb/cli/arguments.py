"""The command line's grammar. An option that is not given stays out, so the library's default holds."""

import argparse
from datetime import datetime
from typing import Any

_BOX: dict[str, Any] = {"type": float, "nargs": 4, "metavar": ("X1", "Y1", "X2", "Y2")}


def pair(text: str) -> tuple[str, str]:
    name, value = text.split("=", 1)
    return name, value


def date(text: str) -> datetime:
    return datetime.fromisoformat(text)


def _settings(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("fixed when the index is created").add_argument
    add("--preset", choices=["default", "fast", "fine"], help="a resolution of 480, 288 or 720")
    add("--resolution", type=int, metavar="H", help="see frames at the area of a 4:3 picture H pixels high")
    add("--no-cells", dest="cells", action="store_false", help="the paper's footprint, and its method only")


def _filters(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("filters").add_argument
    add("--source", dest="sources", action="append", metavar="PATH", help="a file, folder or id; may repeat")
    add("--tag", dest="tags", type=pair, action="append", metavar="NAME=VALUE", help="may repeat")
    add("--start", type=float, metavar="S", help="from this many seconds into each video")
    add("--end", type=float, metavar="S", help="to this many seconds into each video")
    add("--after", type=date, metavar="DATE", help="from this wall-clock time (ISO 8601)")
    add("--before", type=date, metavar="DATE", help="until this wall-clock time")


def _method(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add(
        "--method",
        choices=["match", "hope"],
        help="match verifies HOPE's shortlist (default); hope is the paper's",
    )
    add("--budget", type=int, metavar="FRAMES", help="frames to verify (default 1000)")
    add("--no-expand", dest="expand", action="store_false", help="do not use the best hits as further views")
    add("--category", metavar="FILE", help="search by a learned category's attributes")


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser("hopenb", description="Find one object in hours of video and folders of photos.")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, index: bool = True) -> argparse.ArgumentParser:
        made = commands.add_parser(name, help=summary, description=summary, argument_default=argparse.SUPPRESS)
        if index:
            made.add_argument("index", metavar="INDEX", help="the index's folder")
        return made

    index = command("index", "add videos, photos and folders; what is unchanged is skipped")
    index.add_argument("paths", nargs="*", default=[], metavar="PATH")
    index.add_argument("--fps", type=float, metavar="F", help="samples a second (default 1)")
    index.add_argument("--tag", dest="tags", type=pair, action="append", metavar="NAME=VALUE", help="may repeat")
    index.add_argument("--recorded", dest="start", type=date, metavar="DATE", help="the wall-clock start (ISO 8601)")
    index.add_argument("--category", action="append", default=[], metavar="FILE", help="a learned category; may repeat")
    index.add_argument("--scheduler", metavar="ADDRESS", help="index on this Dask cluster")
    _settings(index)

    search = command("search", "find the object in each picture")
    add = search.add_argument
    add("images", nargs="+", metavar="IMAGE")
    add("--box", **_BOX, help="the object's place in the picture")
    add(
        "--at",
        type=float,
        metavar="S",
        help="IMAGE is an indexed video, and --box is in its frame at S seconds",
    )
    add("--together", action="store_true", default=False, help="the pictures are all examples of one object")
    add(
        "--negative",
        dest="negatives",
        action="append",
        metavar="IMAGE",
        help="a look-alike to pass over; may repeat",
    )
    add("--top", type=int, metavar="K", help="hits for each query (default 10, or all with --min-score)")
    add("--frames", action="store_true", help="rank single frames, not appearances")
    add(
        "--min-score",
        type=float,
        metavar="S",
        help="verify every frame, and keep these scores (7 is a good start)",
    )
    add("--region", **_BOX, help="where the object's centre must be, in shares of the picture")
    add("--per-frame", type=int, metavar="K", help="objects to find in one frame (default 1)")
    _method(search)
    add("--json", action="store_true", default=False, help="print one JSON object a line")
    add("--sheet", metavar="FILE", help="save a contact sheet (.png or .jpg)")
    add("--html", metavar="FILE", help="save a page with timelines and thumbnails")
    add("--csv", metavar="FILE", help="save a table")
    _filters(search)

    report = command("screen-time", "report how long each object is on screen in each video")
    report.add_argument("images", nargs="+", metavar="[NAME=]IMAGE", help="pictures with one name are one object")
    report.add_argument("--min-score", type=float, metavar="S", help="the score that counts as present (default 7)")
    report.add_argument("--gap", type=float, metavar="S", help="the longest absence within an appearance (default 2)")
    report.add_argument("--csv", metavar="FILE", help="save a table")
    _filters(report)

    evaluate = command("evaluate", "index a labelled folder, search its queries and print mAP")
    evaluate.add_argument("folder", metavar="SET", help="holds media/, queries/ and truth.json")
    _method(evaluate)
    _settings(evaluate)

    learn = command("learn", "learn a category's attributes from pictures of its instances", index=False)
    add = learn.add_argument
    add("file", metavar="FILE", help="where to save the category")
    add("instances", metavar="INSTANCES", help="holds a folder of pictures for each instance")
    add("--negatives", metavar="DIR", help="photos without the category; needed to find it in clutter")
    add("--attributes", type=int, metavar="K", help="how many (default 1000)")
    add("--random", action="store_true", help="split the instances at random")
    add("--table", metavar="CSV", help="your own attributes: a row for each instance, its folder's name first")
    add("--features", choices=["vgg", "fisher"], help="what the classifiers see (default vgg)")
    add("--proposals", choices=["edge-boxes", "selective-search"], help="where regions come from")

    remove = command("remove", "remove sources, or stretches of time")
    remove.add_argument("named", nargs="*", default=[], metavar="SOURCE", help="files, folders or ids")
    remove.add_argument("--older-than", type=float, metavar="DAYS", help="of sources that were given --recorded")
    _filters(remove)

    relocate = command("relocate", "follow a file or folder that has moved")
    relocate.add_argument("old", metavar="OLD")
    relocate.add_argument("new", metavar="NEW")

    merge = command("merge", "copy in other indexes")
    merge.add_argument("others", nargs="+", metavar="OTHER")
    compact = command("compact", "take what was removed off the disk")
    command("check", "verify every checksum")
    command("info", "describe an index").add_argument("--json", action="store_true", default=False)

    demo = command("demo", "index and search a sample clip, and save a picture of the hits", index=False)
    demo.add_argument("folder", nargs="?", default="hopenb-demo", metavar="FOLDER")
    prepare = command("prepare", "fill HOPENB_HOME with the network and compiled kernels", index=False)
    prepare.add_argument("--weights", metavar="FILE", help="a local copy of model.safetensors")
    prepare.add_argument("--categories", action="store_true", help="include the layers that categories need")

    for worker in (index, search, report, evaluate, learn, merge, compact):
        worker.add_argument("--threads", type=int, metavar="N", help="default: the CPUs available")
    return root
