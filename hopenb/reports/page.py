"""Results as one HTML page that needs no other file but the videos."""

import base64
import io
from collections.abc import Sequence
from html import escape
from pathlib import Path

from PIL import Image

from hopenb._files import PathLike
from hopenb.reports.thumbnails import BACKDROP, Answer, clock, file_name, hit_tile, query_tile, span
from hopenb.search.hits import Hit
from hopenb.search.query import Query

_STYLE = f"""
.hopenb {{ font: 14px system-ui, sans-serif; color: #eee; background: {BACKDROP}; padding: 16px }}
.hopenb h2 {{ font-size: 18px; margin: 0 0 12px; color: inherit; overflow-wrap: anywhere }}
.hopenb a {{ color: inherit; text-decoration: none }}
.hopenb .tiles {{ display: grid; gap: 12px; grid-template-columns: repeat(auto-fill, minmax(220px, 1fr)) }}
.hopenb figure {{ margin: 0; overflow-wrap: anywhere }}
.hopenb img {{ width: 100%; display: block; margin-bottom: 4px }}
.hopenb small {{ color: #9aa4b2; display: block }}
.hopenb .timeline {{ margin-bottom: 12px; overflow-wrap: anywhere }}
.hopenb .track {{ position: relative; height: 18px; background: #343a44; margin-top: 4px; overflow: hidden }}
.hopenb .track a {{ position: absolute; height: 100%; min-width: 3px; background: #3ddc84 }}
"""


def _image(picture: Image.Image, description: str) -> str:
    picture.save(file := io.BytesIO(), "JPEG", quality=85)
    return f'<img alt="{description}" src="data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}">'


def _link(hit: Hit, content: str, style: str = "") -> str:
    """Browsers start a video at the time in its address."""
    path, moment = hit.origin.path, "" if hit.time is None else f"#t={hit.time:.3f}"
    target = f' href="{escape(Path(path).as_uri())}{moment}" target="_blank"' if path else ""
    return f'<a{target} title="{span(hit)}" style="{style}">{content}</a>'


def _timeline(hits: list[Hit], best: float) -> str:
    source = hits[0].origin
    step, first = 1 / (source.fps or 1), 0.0 if source.fps else min(hit.start or 0 for hit in hits)
    last = source.duration or max((hit.end or 0) + step for hit in hits)
    bars = []
    for hit in reversed(hits):
        left, width = (hit.start or 0) - first, (hit.end or 0) - (hit.start or 0) + step
        place = f"left:{left / (last - first):.3%};width:{width / (last - first):.3%}"
        style = f"{place};opacity:{max(hit.score / best, 0.2):.2f}"
        bars.append(_link(hit, "", style))
    label = f"{escape(file_name(source.id))} ({clock(first)} to {clock(last)})"
    return f'<div class="timeline">{label}<div class="track">{"".join(bars)}</div></div>'


def fragment(query: Query, hits: Sequence[Hit], total: int) -> str:
    """One query's section. `hits` may be the first few of `total`."""
    videos: dict[str, list[Hit]] = {}
    tiles = [f"<figure>{_image(query_tile(query), 'The query')}Query</figure>"]
    for hit in hits:
        if hit.time is not None:
            videos.setdefault(hit.source, []).append(hit)
        name = f'<small title="{escape(hit.source)}">{escape(file_name(hit.source))}</small>'
        caption = f"{span(hit)} &middot; score {hit.score:.2f}{name}"
        tiles.append(f"<figure>{_link(hit, _image(hit_tile(hit), 'A hit') + caption)}</figure>")
    timelines = [_timeline(own, max(hits[0].score, 1e-9)) for own in videos.values()]
    count = f"{total} hit{'s' * (total != 1)}" + (f", the first {len(hits)} shown" if total > len(hits) else "")
    return (
        f'<style>{_STYLE}</style><section class="hopenb"><h2>{escape(file_name(query.name))}: {count}</h2>'
        f'{"".join(timelines)}<div class="tiles">{"".join(tiles)}</div></section>'
    )


def save_page(results: Sequence[Answer], path: PathLike) -> None:
    head = '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    body = "".join(fragment(query, hits, len(hits)) for query, hits in results)
    page = f'{head}<title>hopenb results</title><body style="margin:0;background:{BACKDROP}">{body}</body></html>'
    Path(path).write_text(page, "utf-8", "replace")
