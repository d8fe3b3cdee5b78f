import sys

from hopenb.cli import main

sys.exit(main())
