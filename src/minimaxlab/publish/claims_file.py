"""claims.json: the machine-readable record of a run or a build."""

import json
from importlib import metadata
from typing import Any

from minimaxlab.publish.outcomes import Outcome
from minimaxlab.publish.provenance import get_commit


def serialize_claims(
    outcomes: list[Outcome], earlier_document: dict[str, Any] | None = None
) -> bytes:
    """claims.json. Of an `earlier_document` one, it keeps the records of the chapters that were not run."""
    document: dict[str, Any] = {"version": metadata.version("minimaxlab"), "commit": get_commit()}
    rerun_chapters = {outcome.chapter.name for outcome in outcomes}
    for kind in ("claims", "measurements"):
        kept_records = [
            record
            for record in (earlier_document or {}).get(kind, [])
            if record["chapter"] not in rerun_chapters
        ]
        document[kind] = kept_records + [
            record for outcome in outcomes for record in getattr(outcome, kind)
        ]
        if earlier_document and kept_records and earlier_document["commit"] != document["commit"]:
            document["commit"] = None  # no one commit gave them all
    return (json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False) + "\n").encode()
