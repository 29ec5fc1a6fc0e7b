from crmpy.engines.fused.sketches import Sketch as Sketch
