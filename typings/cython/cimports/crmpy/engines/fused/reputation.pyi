from crmpy.engines.fused.reputation import SenderReputation as SenderReputation
