from crmpy.engines.fused.ring import SketchRing as SketchRing
