from crmpy.engines.fused.digests import DigestTable as DigestTable
