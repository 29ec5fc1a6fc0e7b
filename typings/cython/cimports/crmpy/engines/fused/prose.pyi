from crmpy.engines.fused.prose import Prose as Prose
