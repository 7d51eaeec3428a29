"""The paper's 11 data sets: their URLs, hashes, credits and columns."""

from dataclasses import dataclass

UCI_URL = "https://archive.ics.uci.edu/static/public"
PLANETOID_URL = "https://raw.githubusercontent.com/kimiyoung/planetoid/master/data"


@dataclass(frozen=True, kw_only=True)
class DatasetSource:
    """The description of a built-in data set.

    Attributes:
        name: The name that identifies the table in commands.
        url: A zip archive of the files, or the directory that holds them.
        files: The SHA-256 of each decompressed file, with LF line endings if it is text.
        credit: The authors and the licence.
        target: The name of the target column.
        columns: The column names, for files without a header.
        dropped: The columns that the paper did not use.
        dependent_split: The option and the dropped column that keep dependent rows in one fold.
    """

    name: str
    url: str
    files: dict[str, str]
    credit: str
    target: str
    columns: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    dependent_split: tuple[str, str] | None = None

    @property
    def is_citation_network(self) -> bool:
        return not self.url.endswith(".zip")


def _format_uci_credit(authors: str) -> str:
    return f"{authors}, UCI Machine Learning Repository, CC BY 4.0"


def _make_feature_names(count: int) -> tuple[str, ...]:
    return tuple(f"f{number}" for number in range(1, count + 1))


def _make_citation_source(name: str, authors: str, hashes: dict[str, str]) -> DatasetSource:
    return DatasetSource(
        name=name,
        url=PLANETOID_URL,
        files={f"ind.{name}.{part}": digest for part, digest in hashes.items()},
        credit=f"{authors}, as prepared for Planetoid by Yang, Cohen and Salakhutdinov (2016)",
        target="topic",
    )


_SOURCES = (
    DatasetSource(
        name="abalone",
        url=f"{UCI_URL}/1/abalone.zip",
        files={"abalone.data": "de37cdcdcaaa50c309d514f248f7c2302a5f1f88c168905eba23fe2fbc78449f"},
        credit=_format_uci_credit("Nash, Sellers, Talbot, Cawthorn and Ford (1994)"),
        target="Sex",
        columns=(
            *("Sex", "Length", "Diameter", "Height", "Whole weight", "Shucked weight"),
            *("Viscera weight", "Shell weight", "Rings"),
        ),
    ),
    DatasetSource(
        name="adult",
        url=f"{UCI_URL}/2/adult.zip",
        files={"adult.data": "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d"},
        credit=_format_uci_credit("Becker and Kohavi (1996)"),
        target="income",
        columns=(
            *("age", "workclass", "fnlwgt", "education", "education-num", "marital-status"),
            *("occupation", "relationship", "race", "sex", "capital-gain", "capital-loss"),
            *("hours-per-week", "native-country", "income"),
        ),
    ),
    DatasetSource(
        name="drybean",
        url=f"{UCI_URL}/602/dry+bean+dataset.zip",
        files={
            "Dry_Bean_Dataset.arff": (
                "b2a4a76a2aedfb8ed415adfc1bfc70b5f202cb00cb72e500766e364c14834014"
            )
        },
        credit=_format_uci_credit("Koklu and Ozkan (2020)"),
        target="Class",
    ),
    DatasetSource(
        name="egrid",
        url=f"{UCI_URL}/471/electrical+grid+stability+simulated+data.zip",
        files={
            "Data_for_UCI_named.csv": (
                "02bcd212dc31b6d1b9acbf8d7f7e722a50da917ae204ba34d9dbd3d824d2e255"
            )
        },
        credit=_format_uci_credit("Arzamasov (2018)"),
        target="stabf",
        dropped=("stab",),
    ),
    DatasetSource(
        name="isolet",
        url=f"{UCI_URL}/54/isolet.zip",
        files={
            "isolet1+2+3+4.data": (
                "aa935cc98ec22ee689aa5b2ddf1fdce074692f7016f0255f0982df133ccbab38"
            ),
            "isolet5.data": "d3409bb424f2bf9a68d0d07d4824b1d776b430d2e49c1207f00502a9e2f2a899",
        },
        credit=_format_uci_credit("Cole and Fanty (1991)"),
        target="letter",
        columns=(*_make_feature_names(617), "letter"),
    ),
    DatasetSource(
        name="musk",
        url=f"{UCI_URL}/75/musk+version+2.zip",
        files={"clean2.data": "8dee8e1946b6939ad96cc0d30560ae7e71c60886dd41d794a878f38a0c1a6a9f"},
        credit=_format_uci_credit("Chapman and Jain (1994)"),
        target="class",
        columns=("molecule", "conformation", *_make_feature_names(166), "class"),
        dropped=("molecule", "conformation"),
        dependent_split=("group", "molecule"),
    ),
    DatasetSource(
        name="occupancy",
        url=f"{UCI_URL}/357/occupancy+detection.zip",
        files={
            "datatraining.txt": "b2c4d0ce2b9e4e453c476f7125ef31aeec2d1f5c7f5572d0e80de3df6521ab56",
            "datatest.txt": "1b92c7c1b2838963464fa891a610cf3c5db4becb7189189b29b330107a584c7f",
            "datatest2.txt": "d026d1bd5aeccd4aff4f3b3710d48e40613bd5fc370db7e61bbdcaa50d985095",
        },
        credit=_format_uci_credit("Candanedo and Feldheim (2016)"),
        target="Occupancy",
        dropped=("date",),
        dependent_split=("time", "date"),
    ),
    DatasetSource(
        name="waveform",
        url=f"{UCI_URL}/107/waveform+database+generator+version+1.zip",
        files={"waveform.data": "da332f3121943f586826f5d1b2cdd354548c59f71ddbf28c4d0c2eb623d7bfc3"},
        credit=_format_uci_credit("Breiman and Stone (1984)"),
        target="class",
        columns=(*_make_feature_names(21), "class"),
    ),
    _make_citation_source(
        "cora",
        "McCallum et al. (2000) and Sen et al. (2008)",
        {
            "allx": "9419ba2f26f5c35243db64aba110e0f35a04851609e0dc5433450676ca6b8543",
            "ally": "2b998f5cc7fedc86e7f97ca2498f47a1ffc1462c29e2d578b23bf3f62b6e7d71",
            "tx": "b9afbaa4a400df991f6f02ef677e1e44da55ffc04801fd02f9e673987829226a",
            "ty": "41f5ac76596a1699cc33f53084a2419e92961c42bb75f36fc38e616d348532ad",
            "test.index": "297ce89af2b51a6a194181c7dbe1796c6a1cf9cd9349a88383b1b1e227867875",
            "graph": "58f13302f39dde8852dad6fe6d15b89b077b6d7f837626bce671ef80344b383d",
        },
    ),
    _make_citation_source(
        "citeseer",
        "Giles, Bollacker and Lawrence (1998) and Sen et al. (2008)",
        {
            "allx": "2ac30345d95c9ec933a817ee0bdd6a5f077f8c184a20e696910192d534414668",
            "ally": "f704b2d986dde6c2669934de1f3ae5696a6cf9455c0f6b2646a2d135ea0a1c95",
            "tx": "539a8906a2da97628d212f2fdd668c109a8b3f0d36574b59e5d3fd5b5303da21",
            "ty": "55e5bd1ba1e733a04598753ad1a8d57957f4b8f89e74519f41f4f4938767e4ce",
            "test.index": "2af990671580b6b2df5d158d1038f8292e30c9cd821b5453f399659b25b723d4",
            "graph": "d79a4ef9d3e7169aee8946145f6b7306e35bc79bffad26346cfb94e10e9912a7",
        },
    ),
    _make_citation_source(
        "pubmed",
        "Namata, London, Getoor and Huang (2012)",
        {
            "allx": "508e538e2abdccdd54c4d3e9f49d638b4af7107d85845f66ddea5a5152658b7e",
            "ally": "0c37bbe3b5014ec365e9d393cf4791925e5ed94fb194305d74f064a8d7b50f0e",
            "tx": "4eb5f5d0f30f26497eb0ac6ac9719d09c67e284f1ed0385c93f3ef27a671da3d",
            "ty": "ee2e0d4819d9fbcc403689c3bf2e49face401b605932f093bc58ab6461130fdd",
            "test.index": "b101d421688bbaecbd82e8a18f1e282378d6830f3a37666f28ebc47f844341b5",
            "graph": "5b89f0036ca22909471f1e6558eb42fa06e0c730a577bde5b058b40638f81dc9",
        },
    ),
)

DATASETS = {source.name: source for source in _SOURCES}
