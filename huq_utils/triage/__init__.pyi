from .rule import CannotCertifyError as CannotCertifyError
from .storage import SavedClassifierError as SavedClassifierError
