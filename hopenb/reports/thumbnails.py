"""Small pictures of queries and hits."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageOps

from hopenb.errors import MediaError
from hopenb.media.files import Size
from hopenb.search.hits import Hit
from hopenb.search.query import Query

Answer = tuple[Query, Sequence[Hit]]

TILE = 320, 240
BACKDROP = "#1b1e23"
_VERIFIED, _UNVERIFIED = "#3ddc84", "#ffb020"


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return (f"{hours}:{minutes:02}" if hours else str(minutes)) + f":{tenths / 10:04.1f}".removesuffix(".0")


def span(hit: Hit) -> str:
    if hit.start is None or hit.end is None:
        return "photo"
    return clock(hit.start) if hit.start == hit.end else f"{clock(hit.start)} to {clock(hit.end)}"


def file_name(source: str) -> str:
    return Path(source).name.encode(errors="replace").decode()


def _within_tile(size: Size) -> Size:
    scale = min(TILE[0] / size[0], TILE[1] / size[1])
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def hit_tile(hit: Hit) -> Image.Image:
    """The hit's frame with its box. Grey stands in for media that cannot be read."""
    try:
        picture = Image.fromarray(hit.frame(_within_tile))
    except MediaError:
        picture = Image.new("RGB", _within_tile(hit.size), "#555")
    scale = picture.width / hit.size[0]
    colour = _VERIFIED if hit.verified else _UNVERIFIED
    ImageDraw.Draw(picture).rectangle([value * scale for value in hit.box], outline=colour, width=3)
    return ImageOps.pad(picture, TILE, color=BACKDROP)


def query_tile(query: Query) -> Image.Image:
    tile, rgb = Image.new("RGB", TILE, BACKDROP), query.examples[0].rgb
    if rgb is not None:
        picture = ImageOps.contain(Image.fromarray(rgb), (TILE[0] * 3 // 4, TILE[1] * 3 // 4))
        tile.paste(picture, ((TILE[0] - picture.width) // 2, (TILE[1] - picture.height) // 2))
    return tile
