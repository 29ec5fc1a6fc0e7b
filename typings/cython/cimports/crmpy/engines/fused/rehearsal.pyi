from crmpy.engines.fused.rehearsal import Rehearsal as Rehearsal
