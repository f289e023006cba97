"""Formats that are not read, each with the way to get a log that is."""

import re
from codecs import BOM_UTF8

from cachescope.logs.call import Row

NOT_A_LOG = "not a log that cachescope reads"
UNKNOWN = "it holds no request to a model"

_RECORD = "record the calls with `cachescope run -- COMMAND`"
_SIGNATURES = {
    rb"\xff\xfe\0\0|\0\0\xfe\xff": "a UTF-32 file; convert it with `iconv -f UTF-32 -t UTF-8 FILE`",
    rb"\xff\xfe|\xfe\xff": "a UTF-16 file; convert it with `iconv -f UTF-16 -t UTF-8 FILE`, or save it as UTF-8",
    rb"([\t-~]\0){4}": "a UTF-16 file; convert it with `iconv -f UTF-16LE -t UTF-8 FILE`, or save it as UTF-8",
    rb"(\0[\t-~]){4}": "a UTF-16 file; convert it with `iconv -f UTF-16BE -t UTF-8 FILE`, or save it as UTF-8",
    rb"\d+:\d+:\w+[;,]": "a mitmproxy flow file; convert it with `mitmdump -nr FILE --set hardump=out.har`",
    rb"x[\x01\x9c\xda]": "zlib data, such as mitmproxy's .zhar; save it as a plain .har",
    rb"PK\x03\x04": "a zip archive; unpack it and name the folder",
    rb"(?s:.{257})ustar[\0 ]": "a tar archive; unpack it with `tar -xf FILE` and name the folder",
    rb"BZh\d1AY": "a bzip2 file; use `bzcat FILE | cachescope report -`",
    rb"\xfd7zXZ\0": "an xz file; use `xzcat FILE | cachescope report -`",
    rb"PAR1": "a Parquet file; export its rows as JSON Lines",
    rb"\s*<(?s:.*?)window\.claudeData": "claude-trace's HTML report; name the .jsonl file beside it",
    rb"version https://git-lfs": "a Git LFS pointer; fetch the file with `git lfs pull`",
}
_KEYS = {
    "resourceSpans": f"OpenTelemetry spans, which do not keep the request as it was sent; {_RECORD}",
    "resourceLogs": "OpenTelemetry log events, which cut bodies short; set OTEL_LOG_RAW_API_BODIES=file:FOLDER instead",
    "observations": f"a Langfuse export, which does not keep the request as it was sent; {_RECORD}",
    "usageDetails": f"a Langfuse export, which does not keep the request as it was sent; {_RECORD}",
    "request_file": "the index of a folder of Claude Code's raw bodies; name the folder",
    "usage": 'a response without its request; log both, as {"request": ..., "response": ...}',
}


def of_file(head: bytes) -> str | None:
    """Why a file that begins like this cannot be read, or None if it may be JSON."""
    if len(head) < 100 and not head.removeprefix(BOM_UTF8).strip():
        return "the file is empty"
    binary = b"\0" in head and not re.search(rb'^\0{0,4096}\[?\{\s*"', head.removeprefix(BOM_UTF8), re.MULTILINE)
    named = (why for signature, why in _SIGNATURES.items() if re.match(signature, head))
    return next(named, NOT_A_LOG if binary else None)


def of_row(row: Row) -> str:
    return next((why for key, why in _KEYS.items() if key in row), UNKNOWN)
