"""Where Xena, Firehose, cBioPortal, GitHub and the named resources keep their files."""

import re
from urllib.parse import quote, unquote

from omicsweave.config.sources import Resource
from omicsweave.errors import InputError, suggest
from omicsweave.io import streams
from omicsweave.sources.archives import text_of
from omicsweave.sources.remote import Remote, Source
from omicsweave.sources.transfer import Address, Client, file_name

#: What marks the ids of the GDC and TCGA hubs. Any other id is the pan-cancer hub's.
XENA_HUBS = {
    "gdc": r"TCGA-[A-Z]+\.|(GDC|TARGET|CPTAC|MMRF)-|gencode\.|\w+\.hg38\.|illuminaMethyl\w+_GDC",
    "tcga": r".*/|unc_v2_exon|exon_TCGA",
}
FIREHOSE_RUN = "2016_01_28"
#: Each table's archive and member.
FIREHOSE_TABLES = {
    "methylation": ("Methylation_Preprocess.Level_3", "*.meth.by_mean.data.txt"),
    "copy_number": ("CopyNumber_Gistic2.Level_4", "all_data_by_genes.txt"),
    "copy_number_calls": ("CopyNumber_Gistic2.Level_4", "all_thresholded.by_genes.txt"),
    "clinical": ("Clinical_Pick_Tier1.Level_4", "*.clin.merged.picked.txt"),
}
#: The tumour type that a cohort's analyses were run on, where it is not the primary tumour.
FIREHOSE_TUMOURS = {"SKCM": "TM", "LAML": "TB"}
CBIOPORTAL_SHEETS = {"SAMPLE_ATTRIBUTES": "samples", "PATIENT_ATTRIBUTES": "patients"}
#: Files known by name: the address that serves each, its path there, and its archive member.
RESOURCES: dict[Resource, tuple[str, str, str | None]] = {
    "reactome": ("reactome", "ReactomePathways.gmt.zip", "*.gmt"),
    "cancermine": ("zenodo", "7689627/files/cancermine_collated.tsv?download=1", None),
    "intogen": (
        "intogen",
        "download?file=IntOGen-Drivers-20240920.zip",
        "Compendium_Cancer_Genes.tsv",
    ),
    "mirtarbase": ("mirtarbase", "hsa_MTI.csv", None),
    "targetscan": ("targetscan", "Summary_Counts.default_predictions.txt.zip", "*.txt"),
    "targetscan_families": ("targetscan", "miR_Family_Info.txt.zip", "*.txt"),
    "mixomics_breast": ("mixomics", "2016/08/TCGA.normalised.mixDIABLO.RData_.zip", "*.RData"),
    "illumina_27k": ("infinium", "HM27/HM27.hg38.manifest.gencode.v36.tsv.gz", None),
    "illumina_450k": ("infinium", "HM450/HM450.hg38.manifest.gencode.v36.tsv.gz", None),
    "illumina_epic": ("infinium", "EPIC/EPIC.hg38.manifest.gencode.v36.tsv.gz", None),
    "illumina_epic_v2": ("infinium", "EPICv2/EPICv2.hg38.manifest.gencode.v41.tsv.gz", None),
}


def url(source: Source, client: Client) -> Remote:
    """A file at a plain address."""
    address = Address("url", source["url"].strip(), file_name(source["url"].strip()))
    if not address.url.lower().startswith(("http://", "https://")):
        raise InputError(
            f"url: '{address}' is not an HTTP or HTTPS address. Most FTP servers, NCBI's among "
            "them, serve the same path over https://. Give a local file as `path`."
        )
    return Remote(("url", str(address).partition("//")[2]), [address])


def xena(source: Source, client: Client) -> Remote:
    """A Xena dataset. Its id does not say whether it is compressed, so both names are tried."""
    dataset = unquote(source["xena"].strip()).removesuffix(".gz")
    if "://" in dataset:
        raise InputError(f"xena: give the dataset's id, or give '{dataset}' as `url`.")
    own = next((hub for hub, start in XENA_HUBS.items() if re.match(start, dataset)), "pancanatlas")
    hub = source.get("hub", own)
    addresses = [
        client.at(service, f"download/{quote(dataset, safe=slash)}{suffix}")
        for service, slash in ((f"xena_{hub}", "/"), (f"xena_{hub}_storage", ""))
        for suffix in (".gz", "")
    ]
    # The GDC hub's "counts" are log2(count + 1).
    logged = re.search(r"\.(star|htseq)_counts\.tsv$", dataset)
    return Remote(
        ("xena", hub, *dataset.split("/")),
        addresses,
        advice=f"Check the id on xenabrowser.net/datapages, and that `hub` is {hub}.",
        reading={"counts": {"transform": "undo_log2_plus_1"}} if logged else {},
    )


def firehose(source: Source, client: Client) -> Remote:
    """A table of Firehose's last run."""
    cohort, _, table = source["firehose"].strip().partition("/")
    archive, member = FIREHOSE_TABLES.get(table, (table, None))
    if not re.fullmatch(r"[\w.-]+\.Level_\d", archive) or not re.fullmatch(r"[\w-]+", cohort):
        raise InputError(
            f"firehose: '{source['firehose']}' should be a cohort and a table, such as "
            f"MESO/methylation. {suggest(table, FIREHOSE_TABLES)}"
        )
    cohort, day = cohort.upper(), FIREHOSE_RUN.replace("_", "")
    analysis = archive.endswith("Level_4") and not archive.startswith("Clinical")
    if analysis and "-" not in cohort:
        cohort += f"-{FIREHOSE_TUMOURS.get(cohort, 'TP')}"
    run = f"{'analyses' if analysis else 'stddata'}__{FIREHOSE_RUN}"
    name = f"gdac.broadinstitute.org_{cohort}.{archive}.{day}00.0.0.tar.gz"
    address = client.at("firehose", f"{run}/data/{cohort}/{day}/{name}")
    advice = "Check the cohort's code, and that it has this table."
    return Remote(("firehose", cohort, archive), [address], member, advice)


def cbioportal(source: Source, client: Client) -> Remote:
    """A table of a cBioPortal study. File names have changed, so its meta files are asked."""
    study, _, table = source["cbioportal"].strip().partition("/")

    def member(members: list[streams.Source]) -> str:
        tables, files = _cbioportal_tables(members), {one.name for one in members}
        if table not in tables and table not in files:
            hint = suggest(table, tables)
            raise InputError(f"cbioportal: {study} has no table '{table}'. {hint}")
        return tables.get(table, table)

    address = client.at("cbioportal", f"{quote(study, safe='')}.tar.gz")
    advice = "Check the study's id on cbioportal.org/datasets."
    return Remote(("cbioportal", study), [address], member, advice)


def _cbioportal_tables(members: list[streams.Source]) -> dict[str, str]:
    """Return the member behind each profile and sheet."""
    tables = {}
    for one in members:
        if one.name.startswith("meta_"):
            lines = text_of(one).splitlines()
            meta = {key.strip(): rest.strip() for key, _, rest in (x.partition(":") for x in lines)}
            table = CBIOPORTAL_SHEETS.get(meta.get("datatype", ""), meta.get("stable_id"))
            if table and "data_filename" in meta:
                tables[table] = str(one.member.parent / meta["data_filename"])
    return tables


def github(source: Source, client: Client) -> Remote:
    """A file of a public repository."""
    parts = source["github"].strip().split("/")
    if len(parts) < 4 or not all(parts) or ".." in parts:
        raise InputError(f"github: '{source['github']}' should be OWNER/REPOSITORY/COMMIT/PATH.")
    return Remote(("github", *parts), [client.at("github", quote("/".join(parts)))])


def resource(source: Source, client: Client) -> Remote:
    """A file known by name."""
    service, path, member = RESOURCES[source["resource"]]
    advice = f"If the service has moved, set `downloads.addresses.{service}`, or give a `url`."
    return Remote(("resource", source["resource"]), [client.at(service, path)], member, advice)
