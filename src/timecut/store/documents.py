"""The records that are stored as JSON: results, references, monitor state, attempts, signatures and manifests."""

import json

from pydantic import ValidationError

from timecut.errors import StoredFormatError
from timecut.records import from_json, to_json
from timecut.store.migration import migrate_document
from timecut.store.tracking import FORMAT


def dump_document(record: object) -> str:
    """Return `record` as JSON, with the key `format`. One run may hold documents of several formats."""
    return f'{{"format":{FORMAT},{to_json(record).removeprefix("{")}'


def load_document[Record](record_type: type[Record], document_type: str, text: str | bytes) -> Record:
    """Parse a document of any released format. An unknown field raises `StoredFormatError`.

    `document_type`, such as "result", selects the migration and names the document in errors.
    """
    try:
        document = json.loads(text)
        stored_format = document.pop("format", 1)
        if stored_format not in range(1, FORMAT + 1):
            raise StoredFormatError(
                f"The stored {document_type} has format {stored_format}; this timecut reads formats 1 to {FORMAT}. "
                "Upgrade timecut."
            )
        return from_json(
            record_type, json.dumps(migrate_document(document_type, document) if stored_format == 1 else document)
        )
    except ValidationError as error:
        problem = error.errors(include_url=False, include_input=False)[0]
        is_unknown = problem["type"] in ("unexpected_keyword_argument", "extra_forbidden")
        cause = f"{'.'.join(map(str, problem['loc']))}: {'unknown field' if is_unknown else problem['msg']}"
    except json.JSONDecodeError as error:
        cause = str(error)
    raise StoredFormatError(f"The stored {document_type} is invalid ({cause}). Restore it from a backup.")
