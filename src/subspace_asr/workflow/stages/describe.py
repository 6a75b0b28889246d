"""What `compare` must know of a run."""

from pathlib import Path
from typing import Any

import msgspec

from subspace_asr.base.files import digest_of, file_state, write_text
from subspace_asr.base.settings import flatten_settings, merged
from subspace_asr.data.corpus import read_provenance
from subspace_asr.report.comparison import Facts
from subspace_asr.report.document import caveats


def describe(
    tallies: Path,
    corpus: Path,
    noise: Path,
    name: str,
    seed: int,
    shared_design: dict[str, Any],
    system_designs: dict[str, dict[str, Any]],
    receipts: dict[str, list[str]],
    out: Path,
) -> None:
    """Write the `Facts` to `out`.

    The designs are those of workflow/design.py. `receipts` has, for each system, the directories that record the
    files which its user-supplied functions have opened.
    """
    speech = read_provenance(corpus)
    noises = read_provenance(noise)
    data_digests = {
        "speech recordings": speech.sha256,
        "transcripts": speech.transcripts,
        "noise recordings": "" if noises.synthetic else noises.sha256,  # generated noise follows the seed
    }
    opened_files = {
        system: {"content": {"files that its code opens": _hash_receipts(directories)}}
        for system, directories in receipts.items()
    }
    notes = caveats(corpus, shared_design["scored"], shared_design["tune"])
    facts = Facts(
        name=name,
        recipe=shared_design["recipe"],
        seed=seed,
        shared_design=flatten_settings(merged(shared_design, {"content": data_digests})),
        system_designs={
            system: flatten_settings(design) for system, design in merged(system_designs, opened_files).items()
        },
        speech=speech.sha256,
        caveats=f"{notes} Rejection was on.".strip() if shared_design["reject"] else notes,
        tallies=file_state(tallies),
    )
    write_text(out, msgspec.json.encode(facts).decode())


def _hash_receipts(directories: list[str]) -> str:
    """The name of a receipt starts with the content digest of its file."""
    receipts = (receipt for directory in directories for receipt in Path(directory).glob("*.receipt"))
    return digest_of(sorted({receipt.name.partition(".")[0] for receipt in receipts}))
