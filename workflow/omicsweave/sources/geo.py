"""Where GEO keeps series matrices, supplementary files and platform annotation."""

import io
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import quote

from omicsweave.errors import InputError, examples
from omicsweave.io.streams import file_at, unpacked
from omicsweave.sources.checks import NotData
from omicsweave.sources.remote import Remote, Source
from omicsweave.sources.transfer import Address, Client

FOLDERS = {"GSE": "series", "GPL": "platforms", "GSM": "samples"}
ADVICE = "Check the accession, and that the record is public."


def geo(source: Source, client: Client) -> Remote:
    """A series' matrix, a platform's annotation, or a supplementary file of any record."""
    accession = checked_accession(source["geo"])
    if pattern := source.get("supplement"):
        key = ("geo", accession, "suppl", pattern)
        return Remote(key, _supplement(client, accession, pattern), advice=ADVICE)
    if source.get("ncbi_counts"):
        name = f"{checked_accession(accession, 'GSE')}_raw_counts_GRCh38.p13_NCBI.tsv.gz"
        query = f"?type=rnaseq_counts&acc={accession}&format=file&file={name}"
        advice = "NCBI has counted most human RNA-seq series; for others, name a `supplement`."
        address = client.at("geo_download", query)
        return Remote(("geo", accession, "counts"), [address], advice=advice)
    if accession.startswith("GPL"):
        query = f"acc.cgi?targ=self&acc={accession}&form=text&view=full"
        addresses = [
            client.at("geo", f"{_folder(accession)}/annot/{accession}.annot.gz"),
            client.at("geo_query", query, f"{accession}.soft"),
        ]
        return Remote(("geo", accession, "annot"), addresses, advice=ADVICE)
    if accession.startswith("GSM"):
        raise InputError(f"geo: {accession} is one sample. Name its file with `supplement`.")
    platform = source.get("platform") and checked_accession(source["platform"], "GPL")
    key = ("geo", accession, "matrix", platform or "only")
    return Remote(key, _matrix(client, accession, platform), advice=ADVICE)


def checked_accession(text: str, sorts: str = "GSE|GPL|GSM") -> str:
    """Return an accession in capitals."""
    accession = text.strip().upper()
    if not re.fullmatch(rf"({sorts})\d+", accession):
        wanted = sorts.replace("|", " or ")
        raise InputError(f"geo: '{text}' is not an accession. It should be {wanted} and a number.")
    return accession


def platform_of(matrix: Path) -> str:
    """Return the platform of a series matrix's samples."""
    with unpacked(file_at(matrix)) as stream:
        for line in io.BufferedReader(stream):
            if found := re.match(rb'!Sample_platform_id\s+"?(GPL\d+)', line):
                return found[1].decode()
    raise InputError(f"{matrix} names no platform. Give the platform's accession as `geo`.")


def _folder(accession: str) -> str:
    stub = re.sub(r"\d{1,3}$", "nnn", accession)
    return f"{FOLDERS[accession[:3]]}/{stub}/{accession}"


def _listed(client: Client, accession: str, part: str) -> list[str]:
    """Name the files in one of a record's folders; none if GEO has no such folder."""
    address = client.at("geo", f"{_folder(accession)}/{part}/")
    try:
        return client.listing(address)
    except InputError as error:
        if isinstance(error, NotData) and error.status == 404:
            return []
        raise NotData(f"{address}: {error}") from None


def _matrix(client: Client, series: str, platform: str | None) -> Iterator[Address]:
    """A series with one platform has one matrix; with several, each is named after its own."""
    folder = f"{_folder(series)}/matrix"
    if platform:
        yield client.at("geo", f"{folder}/{series}-{platform}_series_matrix.txt.gz")
    else:
        yield client.at("geo", f"{folder}/{series}_series_matrix.txt.gz")
    names = [name for name in _listed(client, series, "matrix") if "_series_matrix" in name]
    platforms = [found[0] for name in names if (found := re.search(r"GPL\d+", name))]
    if not names:
        files = examples(_listed(client, series, "suppl"))
        others = f" Name one of its files as `supplement`: {files}" if files else ""
        raise NotData(f"{series} has no series matrix.{others}".rstrip("."))
    if platforms and platform not in platforms:
        raise NotData(f"{series} has a matrix per platform. Set `platform`: {examples(platforms)}")
    if platform and not platforms:
        raise NotData(f"{series} has one platform only. Leave `platform` out")


def _supplement(client: Client, accession: str, pattern: str) -> Iterator[Address]:
    folder = f"{_folder(accession)}/suppl"
    exact = not re.search(r"[*?\[]", pattern)
    if exact:
        yield client.at("geo", f"{folder}/{quote(pattern, safe='')}")
    names = _listed(client, accession, "suppl")
    matches = [name for name in names if fnmatchcase(name, pattern)]
    if len(matches) != 1:
        files = examples(matches or names, limit=12) or "none"
        raise NotData(
            f"`supplement` must match one file of {accession}, and '{pattern}' matches "
            f"{len(matches)}. Its files: {files}"
        )
    if not exact:
        yield client.at("geo", f"{folder}/{quote(matches[0], safe='')}")
