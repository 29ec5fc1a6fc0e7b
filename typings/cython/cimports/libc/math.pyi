from math import ceil as ceil
from math import fabs as fabs
from math import floor as floor
from math import log as log
from math import log10 as log10
from math import pow as pow
from math import sqrt as sqrt

def copysignf(size: float, sign: float) -> float: ...
def fabsf(number: float) -> float: ...
def sqrtf(number: float) -> float: ...
