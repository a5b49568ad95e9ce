from .errors import InputError as InputError
from .errors import TargetMissed as TargetMissed
from .numerics.threads import threads as threads
