"""`python -m subspace_asr` is the `subspace-asr` command."""

import sys

from subspace_asr.cli.main import main

sys.exit(main())
