"""A contact sheet: each query, then its hits."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from hopenb._files import PathLike
from hopenb.errors import ArgumentError
from hopenb.reports.thumbnails import BACKDROP, TILE, Answer, file_name, hit_tile, query_tile, span

MAX_TILES = 1000
_COLUMNS = 4
_GAP, _CAPTION = 8, 42  # Pixels


def save_sheet(results: Sequence[Answer], path: PathLike) -> None:
    if Path(path).suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise ArgumentError(f"{path}: a sheet's name must end in .png or .jpg")
    rows = [-(-(len(hits) + 1) // _COLUMNS) for _, hits in results]
    if sum(rows) * _COLUMNS > MAX_TILES:
        raise ArgumentError(f"{path}: a sheet holds {MAX_TILES} pictures; ask for fewer hits")
    width, height = TILE[0] + _GAP, TILE[1] + _CAPTION + _GAP
    columns = min(max(len(hits) for _, hits in results) + 1, _COLUMNS)
    sheet = Image.new("RGB", (columns * width + _GAP, sum(rows) * height + _GAP), BACKDROP)
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(15)
    for number, (query, hits) in enumerate(results):
        tiles = [(query_tile(query), "Query", query.name)]
        tiles += [(hit_tile(hit), f"{span(hit)}    score {hit.score:.2f}", hit.source) for hit in hits]
        for place, (tile, caption, name) in enumerate(tiles, sum(rows[:number]) * _COLUMNS):
            x, y = place % _COLUMNS * width + _GAP, place // _COLUMNS * height + _GAP
            sheet.paste(tile, (x, y))
            draw.text((x, y + TILE[1] + 4), caption, "white", font)
            draw.text((x, y + TILE[1] + 22), " ".join(file_name(name).split())[-36:], "#9aa4b2", font)
    sheet.save(path)
