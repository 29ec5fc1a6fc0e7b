from crmpy.engines.fused.relations import Relations as Relations
