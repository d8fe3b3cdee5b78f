"""The `hopenb` command: arguments in, a library call, text out."""

import logging
import os
import sys
from collections.abc import Sequence

from hopenb.cli.arguments import parser
from hopenb.errors import HopenbError


def main(argv: Sequence[str] | None = None) -> int:
    options = parser().parse_args(argv)
    from PIL import Image  # After parsing, so that --help loads no library.

    from hopenb.cli import commands

    Image.MAX_IMAGE_PIXELS = None  # This process is ours, and hopenb's own limit admits 200-megapixel phones.

    log, handler = logging.getLogger("hopenb"), logging.StreamHandler()
    handler.setFormatter(logging.Formatter("hopenb: %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        status = getattr(commands, options.command.replace("-", "_"))(options) or 0
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (HopenbError, OSError) as error:
        log.error("%s", error)
        return 1
    except KeyboardInterrupt:
        log.error("interrupted; what was committed is kept")
        return 130
    finally:
        log.removeHandler(handler)
