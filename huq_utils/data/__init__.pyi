from .catalogue import DATASETS as DATASETS
from .datasets import Dataset as Dataset
from .datasets import load_dataset as load_dataset
from .identities import IDENTITY_FAMILIES as IDENTITY_FAMILIES
from .identities import find_identities as find_identities
from .probes import PROBES as PROBES
from .same_text import text_key as text_key
from .sources import DataUnavailableError as DataUnavailableError
