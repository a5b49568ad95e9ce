from .regularizer import Regularizer as Regularizer
from .regularizer import parse_regularizer as parse_regularizer
from .simplex import SimplexForm as SimplexForm
