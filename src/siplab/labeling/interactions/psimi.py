"""Classification of PSI-MI ontology terms (https://github.com/HUPO-PSI/psi-mi-CV) as self-interaction evidence.

Each group of terms is matched by ID and by keywords in the term's name. The keywords also cover terms that are newer
than the ID lists.
"""

import re
from functools import lru_cache

from siplab.labeling.interactions.interaction import EvidenceType

_TERM_ID_PATTERN = re.compile(r"MI:(\d{4})", re.IGNORECASE)


def _compile_terms(term_ids: str, name_regex: str) -> re.Pattern[str]:
    """Compile a pattern that matches `name_regex` or any of the space-separated `term_ids`, as in "MI:0407"."""
    id_regex = "|".join(term_ids.split())
    return re.compile(rf"MI:(?:{id_regex})|{name_regex}", re.IGNORECASE)


# Interaction types.
_DIRECT_INTERACTION_TERMS = _compile_terms("0407 0195 0408", "direct interaction")
_PHYSICAL_ASSOCIATION_TERMS = _compile_terms("0915", "physical association")
_REACTION_TERMS = _compile_terms("0414 2263 2272 2273", r"reaction\b|cleavage")
_INTRAMOLECULAR_TERMS = _compile_terms("1126", "self interaction")

# Roles. The type "putative self interaction" (MI:1127) is equivalent to the role "putative self".
_SELF_ROLE_TERMS = _compile_terms("0503", r"\(self\)")
_PUTATIVE_SELF_TERMS = _compile_terms("0898 1127", "putative self")

# Detection methods.
_GENETIC_TERMS = _compile_terms("0208 0254", r"\bgenetic inter|sensu biogrid")
_PREDICTION_TERMS = _compile_terms(
    "0063 0024 0026 0035 0036 0037 0046 0057 0058 0064 0085 0087 0100 0101 0105 0110 0362 0363 0364 2222 2223 2231",
    "predict|interolog|text mining|infer|coexpression|phylogenetic",
)
# Enzymatic study (MI:0415) and its descendants. The names match "kinase assay" and "methylation assay",
# but not "luciferase assay" or "solid phase assay".
_ENZYME_ASSAY_TERMS = _compile_terms(
    "0415 0406 0419 0420 0423 0424 0425 0434 0435 0508 0509 0511 0512 0513 0514 0515 0516 0696 0697 0698 0699 0700 "
    "0841 0870 0879 0880 0887 0889 0920 0972 0979 0984 0989 0990 0991 0992 0993 0994 0995 0996 0997 0998 0999 1000 "
    "1001 1002 1003 1004 1005 1006 1007 1008 1009 1010 1011 1019 1026 1034 1035 1137 1138 1142 1145 1147 1229 1236 "
    "1249 1252 1309 1325 1354 2216 2281 2355",
    r"enzymatic study|(?<!lucifer)(?<!\bph)ase (?:radiometric )?assay|(?:yl|amid)ation assay",
)

# The methods that correspond to each direct experimental system of BioGRID. "Membrane yeast two hybrid" is a PCA.
_TERMS_BY_DIRECT_SYSTEM = {
    "two-hybrid": _compile_terms(
        "0018 0397 0398 0399 0655 0726 0727 0728 0916 1111 1112 1113 1356 2215 2277",
        r"(?<!membrane yeast )(?:two|2).hybrid",
    ),
    "pca": _compile_terms(
        "0090 0010 0011 0014 0097 0111 0112 0231 0232 0369 0370 0809 0895 1037 1204 2323 2361",
        "complementation|membrane yeast two",
    ),
    "fret": _compile_terms("0012 0055", "resonance energy transfer"),
    "far western": _compile_terms("0047", "far western"),
    "co-crystal structure": _compile_terms(
        "0077 0114 0410 2339 2340", "x-ray crystallography|nuclear magnetic resonance"
    ),
}
# Binding in vitro: pull-downs, calorimetry, biosensors, thermophoresis, arrays and solid-phase assays.
_RECONSTITUTED_COMPLEX_TERMS = _compile_terms(
    "0096 0059 0065 0107 0921 0969 1247 0081 0089 0411 0892", "pull down|surface plasmon"
)

# Molecule types: protein, peptide and unknown participant.
_PROTEIN_TERM_IDS = {"0326", "0327", "0329"}
# Methods that expand a complex into pairs.
_COMPLEX_EXPANSION_TERMS = _compile_terms("1060 1061 1062", "spoke|matrix|bipartite")


@lru_cache(maxsize=1024)
def classify_participants(expansion: str, roles: str, *molecule_types: str) -> EvidenceType | None:
    """Return the evidence type that `expansion`, `roles` or `molecule_types` imply for any method, or None."""
    for molecule_type in molecule_types:
        term_ids = _TERM_ID_PATTERN.findall(molecule_type)
        if term_ids and _PROTEIN_TERM_IDS.isdisjoint(term_ids):
            return EvidenceType.UNRELATED
    if _PUTATIVE_SELF_TERMS.search(roles):
        return EvidenceType.PUTATIVE
    if _SELF_ROLE_TERMS.search(roles):
        return EvidenceType.UNRELATED
    if _COMPLEX_EXPANSION_TERMS.search(expansion):
        return EvidenceType.ASSOCIATION
    return None


def classify_experiment(method: str, interaction_type: str) -> EvidenceType:
    """Return the evidence type that the MITAB fields `method` and `interaction_type` imply.

    A method that BioGRID classifies as direct is direct for any `interaction_type`, because IntAct annotates most
    two-hybrid rows as "physical association", and BioGRID's MITAB export annotates crystal structures as "association".
    """
    if _PUTATIVE_SELF_TERMS.search(interaction_type):
        return EvidenceType.PUTATIVE
    if _GENETIC_TERMS.search(method + interaction_type) or _INTRAMOLECULAR_TERMS.search(interaction_type):
        return EvidenceType.UNRELATED
    if all(_PREDICTION_TERMS.search(method_term) for method_term in method.split("|")):
        return EvidenceType.PREDICTED
    if _ENZYME_ASSAY_TERMS.search(method) or _REACTION_TERMS.search(interaction_type):
        return EvidenceType.ENZYMATIC
    if _DIRECT_INTERACTION_TERMS.search(interaction_type) or normalize_method(method) in _TERMS_BY_DIRECT_SYSTEM:
        return EvidenceType.DIRECT
    # A pull-down of type "association", rather than "physical association", detected an entire complex.
    if _RECONSTITUTED_COMPLEX_TERMS.search(method) and _PHYSICAL_ASSOCIATION_TERMS.search(interaction_type):
        return EvidenceType.DIRECT
    return EvidenceType.ASSOCIATION


def normalize_method(method: str) -> str:
    """Return the BioGRID experimental system of `method`, or its term ID if it has none.

    This merges the variants of a method, because one screen is often curated under several of them.
    """
    for system, term_pattern in _TERMS_BY_DIRECT_SYSTEM.items():
        if term_pattern.search(method):
            return system
    if _RECONSTITUTED_COMPLEX_TERMS.search(method):
        return "reconstituted complex"
    return extract_term_id(method)


def extract_term_id(field: str) -> str:
    """Return the four-digit ID of the first term in `field`, or the lowercase `field` if it contains no ID."""
    term_match = _TERM_ID_PATTERN.search(field)
    return term_match[1] if term_match else field.strip().lower()
