# The public names. lazy_loader reads this file at run time, and type checkers read their signatures through it.
from .comparison.comparison import Comparison as Comparison
from .comparison.entry import Entry as Entry
from .data.custom import load_custom as load_custom
from .data.dataset import Dataset as Dataset
from .data.inputs import read_fasta as read_fasta
from .data.proteins import Protein as Protein
from .data.published import load_human as load_human
from .data.published import load_yeast as load_yeast
from .data.published import load_yeast_clean as load_yeast_clean
from .data.states import load_states as load_states
from .data.tasks import Binary as Binary
from .data.tasks import Subunits as Subunits
from .demo import load_demo as load_demo
from .errors import SiplabError as SiplabError
from .evaluation.protocols import BalancedHoldout as BalancedHoldout
from .evaluation.protocols import CrossValidation as CrossValidation
from .evaluation.protocols import External as External
from .evaluation.runner import evaluate as evaluate
from .homology.index import HomologIndex as HomologIndex
from .homology.profiles.transformer import Profiles as Profiles
from .io.formats.pssm import read_pssm as read_pssm
from .methods.method import Method as Method
from .models.reference import fetch_reference as fetch_reference
from .models.storage import load_model as load_model
from .models.storage import predict as predict
from .workflows.api import make_method as make_method
from .workflows.api import rerun as rerun
from .workflows.api import run as run
from .workflows.api import sweep as sweep
from .workflows.api import train as train
from .workflows.api import tune as tune
from .workflows.compare import compare as compare

__version__: str
