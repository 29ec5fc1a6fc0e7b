from crmpy.engines.fused.decision import Measurements as Measurements
from crmpy.engines.fused.decision import decide as decide
from crmpy.engines.fused.decision import squeezed as squeezed
