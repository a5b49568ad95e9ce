from .assignment import Assignment as Assignment
from .assignment import assign as assign
from .diagnosis import Diagnosis as Diagnosis
from .diagnosis import EdgeSwing as EdgeSwing
from .diagnosis import diagnose as diagnose
